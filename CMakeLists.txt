cmake_minimum_required(VERSION 3.20...4.1)
project(robustelm LANGUAGES CXX)

set(ROBUSTELM_ISAS "" CACHE STRING "The instruction sets to build; empty for all of the platform's")
set(ROBUSTELM_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
option(ROBUSTELM_OPENMP "Use OpenMP where the compiler has it, and not only std::thread" ON)
option(ROBUSTELM_WERROR "Treat compiler warnings as errors" OFF)
option(ROBUSTELM_TESTS "Also build the C++ unit tests, which need doctest" OFF)
option(ROBUSTELM_INCREMENTAL "Compile each file alone: slower from scratch, quicker after an edit" OFF)

if(NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  message(FATAL_ERROR "robustelm needs GCC or Clang, for their vector extensions. "
                      "On Windows, set CXX=clang++ and CMAKE_GENERATOR=Ninja.")
endif()
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-Wall -Wextra $<$<BOOL:${ROBUSTELM_WERROR}>:-Werror>)

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

# The cmeel-eigen package keeps its CMake files in a folder that find_package doesn't search.
execute_process(
  COMMAND "${Python_EXECUTABLE}" -c "import sys; print(*(p + '/cmeel.prefix' for p in sys.path), sep=';')"
  OUTPUT_VARIABLE eigen_hints OUTPUT_STRIP_TRAILING_WHITESPACE)
file(TO_CMAKE_PATH "${eigen_hints}" eigen_hints)
list(PREPEND CMAKE_PREFIX_PATH ${eigen_hints})
find_package(Eigen3 CONFIG REQUIRED)
if(Eigen3_VERSION VERSION_LESS 3.4)
  message(FATAL_ERROR "robustelm needs Eigen 3.4 or later, not ${Eigen3_VERSION}")
endif()
message(STATUS "Eigen ${Eigen3_VERSION}: ${Eigen3_DIR}")

find_package(Threads REQUIRED)
if(ROBUSTELM_OPENMP)
  find_package(OpenMP COMPONENTS CXX)
endif()

# cpp/bindings/cpu.cpp tests for exactly these features.
set(flags_baseline "")
set(flags_x86-64-v3 -mavx2 -mfma -mbmi -mbmi2)
set(flags_x86-64-v4 ${flags_x86-64-v3} -mavx512f -mavx512bw -mavx512cd -mavx512dq -mavx512vl)
if(NOT ROBUSTELM_ISAS)
  include(CheckCXXSymbolExists)
  check_cxx_symbol_exists(__x86_64__ "" targets_x86_64)
  set(ROBUSTELM_ISAS baseline)
  if(targets_x86_64)
    list(APPEND ROBUSTELM_ISAS x86-64-v3 x86-64-v4)
  endif()
endif()

function(add_extension name)
  Python_add_library(${name} MODULE WITH_SOABI ${ARGN})
  if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
    target_link_options(${name} PRIVATE "LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map")
  endif()
  install(TARGETS ${name} LIBRARY DESTINATION robustelm)
endfunction()

add_extension(_cpu cpp/bindings/cpu.cpp)

# The files of a folder are compiled as one, which reads Eigen's headers only once.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS cpp/*.cpp)
list(FILTER sources EXCLUDE REGEX "/cpp/(bindings/cpu|tests/main)\\.cpp$")
foreach(source IN LISTS sources)
  get_filename_component(folder "${source}" DIRECTORY)
  get_filename_component(folder "${folder}" NAME)
  set_source_files_properties("${source}" PROPERTIES UNITY_GROUP "${folder}")
  if(NOT folder MATCHES "^(bindings|tests)$")
    set(folder core)
  endif()
  list(APPEND ${folder}_sources "${source}")
endforeach()
if(NOT ROBUSTELM_INCREMENTAL)
  set(CMAKE_UNITY_BUILD ON)
endif()

# Each cpp/bindings/bind_x.cpp defines bind_x(module), which module.cpp calls through this list.
set(binders ${bindings_sources})
list(FILTER binders INCLUDE REGEX "/bind_[a-z_]+\\.cpp$")
list(TRANSFORM binders REPLACE ".*/(.*)\\.cpp" "BINDER(\\1)")
list(JOIN binders "\n" binders)
file(CONFIGURE OUTPUT generated/binders.inc CONTENT "${binders}\n")

if(ROBUSTELM_TESTS)
  find_package(doctest CONFIG REQUIRED)
  add_library(test_main OBJECT cpp/tests/main.cpp)
  target_link_libraries(test_main PUBLIC doctest::doctest)
  target_compile_options(test_main PRIVATE -O0)
endif()

# One whole module for each instruction set. In a shared one the linker would merge Eigen's
# templates, and baseline code would call into AVX2 code.
foreach(isa IN LISTS ROBUSTELM_ISAS)
  if(NOT DEFINED flags_${isa})
    message(FATAL_ERROR "Unknown instruction set ${isa}: use baseline, x86-64-v3 or x86-64-v4")
  endif()
  string(REPLACE "-" "_" core "core_${isa}")
  add_library(${core} OBJECT ${core_sources})
  target_include_directories(${core} PUBLIC cpp)
  target_link_libraries(${core} PUBLIC Eigen3::Eigen Threads::Threads)
  target_compile_options(${core} PUBLIC ${flags_${isa}} -ffp-contract=fast -fno-math-errno -fopenmp-simd)
  target_compile_definitions(${core} PUBLIC EIGEN_DONT_PARALLELIZE EIGEN_MPL2_ONLY)
  if(ROBUSTELM_OPENMP AND OpenMP_CXX_FOUND)
    target_link_libraries(${core} PUBLIC OpenMP::OpenMP_CXX)
  endif()
  if(ROBUSTELM_SANITIZE)
    set(sanitizers -fsanitize=${ROBUSTELM_SANITIZE} -fno-sanitize-recover=all)
    # Checks of scope would keep the kernels' registers in memory, and make them 25 times slower.
    target_compile_options(${core} PUBLIC ${sanitizers} -fno-sanitize-address-use-after-scope -O2 -g1 -UNDEBUG)
    target_link_options(${core} PUBLIC ${sanitizers})
  endif()

  add_extension(_${core} ${bindings_sources})
  target_include_directories(_${core} PRIVATE "${PROJECT_BINARY_DIR}/generated")
  target_link_libraries(_${core} PRIVATE ${core} pybind11::headers)
  target_compile_definitions(_${core} PRIVATE
    ROBUSTELM_MODULE=_${core} ROBUSTELM_ISA="${isa}" ROBUSTELM_VERSION="${SKBUILD_PROJECT_VERSION_FULL}"
    ROBUSTELM_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
  set_target_properties(${core} _${core} PROPERTIES UNITY_BUILD_MODE GROUP)

  # The tests link the very objects that the module ships.
  if(ROBUSTELM_TESTS)
    add_executable(tests-${isa} ${tests_sources})
    target_link_libraries(tests-${isa} PRIVATE ${core} test_main)
    target_compile_options(tests-${isa} PRIVATE -O1)
    set_target_properties(tests-${isa} PROPERTIES UNITY_BUILD_MODE GROUP)
  endif()
endforeach()

# For the one variant that scripts/build makes.
if(ROBUSTELM_INCREMENTAL)
  add_executable(phases EXCLUDE_FROM_ALL bench/phases.cpp)
  target_link_libraries(phases PRIVATE ${core})
endif()
