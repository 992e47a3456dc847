cmake_minimum_required(VERSION 3.20...4.1)
project(robustelm LANGUAGES CXX)

set(ROBUSTELM_ISAS "" CACHE STRING "The instruction sets to build; empty for all of the platform's")
option(ROBUSTELM_OPENMP "Use OpenMP where the compiler has it" ON)
option(ROBUSTELM_WERROR "Treat compiler warnings as errors" OFF)
option(ROBUSTELM_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(ROBUSTELM_INCREMENTAL "Compile each file alone: slower from scratch, quicker after an edit" OFF)

if(NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  message(FATAL_ERROR "robustelm needs GCC or Clang, for their vector extensions. "
                      "On Windows, set CXX=clang++ and CMAKE_GENERATOR=Ninja.")
endif()
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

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
  target_compile_options(${name} PRIVATE -Wall -Wextra $<$<BOOL:${ROBUSTELM_WERROR}>:-Werror>)
  if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
    target_link_options(${name} PRIVATE "LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map")
  endif()
  install(TARGETS ${name} LIBRARY DESTINATION robustelm)
endfunction()

add_extension(_cpu cpp/bindings/cpu.cpp)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS cpp/*.cpp)
list(FILTER sources EXCLUDE REGEX "/cpp/(tests/.*|bindings/cpu\\.cpp)$")
foreach(source IN LISTS sources)
  get_filename_component(folder "${source}" DIRECTORY)
  get_filename_component(folder "${folder}" NAME)
  set_source_files_properties("${source}" PROPERTIES UNITY_GROUP "${folder}")
endforeach()

# Each cpp/bindings/bind_x.cpp defines bind_x(module), which module.cpp calls through this list.
set(binders ${sources})
list(FILTER binders INCLUDE REGEX "/bindings/bind_[a-z_]+\\.cpp$")
list(TRANSFORM binders REPLACE ".*/(.*)\\.cpp" "BINDER(\\1)")
list(JOIN binders "\n" binders)
file(CONFIGURE OUTPUT generated/binders.inc CONTENT "${binders}\n")

# One whole module for each instruction set. In a shared one the linker would merge Eigen's
# templates, and baseline code would call into AVX2 code.
foreach(isa IN LISTS ROBUSTELM_ISAS)
  if(NOT DEFINED flags_${isa})
    message(FATAL_ERROR "Unknown instruction set ${isa}: use baseline, x86-64-v3 or x86-64-v4")
  endif()
  string(REPLACE "-" "_" module "_core_${isa}")
  add_extension(${module} ${sources})
  target_include_directories(${module} PRIVATE cpp "${PROJECT_BINARY_DIR}/generated")
  target_link_libraries(${module} PRIVATE pybind11::headers Eigen3::Eigen)
  target_compile_options(${module} PRIVATE ${flags_${isa}} -ffp-contract=fast -fno-math-errno -fopenmp-simd)
  target_compile_definitions(${module} PRIVATE
    EIGEN_DONT_PARALLELIZE EIGEN_MPL2_ONLY
    ROBUSTELM_MODULE=${module} ROBUSTELM_ISA="${isa}" ROBUSTELM_VERSION="${SKBUILD_PROJECT_VERSION_FULL}"
    ROBUSTELM_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
  if(ROBUSTELM_OPENMP AND OpenMP_CXX_FOUND)
    target_link_libraries(${module} PRIVATE OpenMP::OpenMP_CXX)
  endif()
  if(ROBUSTELM_SANITIZE)
    set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
    # Checks of scope would keep the kernels' registers in memory, and make them 25 times slower.
    target_compile_options(${module} PRIVATE ${sanitizers} -fno-sanitize-address-use-after-scope -O2 -g1 -UNDEBUG)
    target_link_options(${module} PRIVATE ${sanitizers})
  endif()
  if(NOT ROBUSTELM_INCREMENTAL)
    set_target_properties(${module} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  endif()
endforeach()

# bench/phases.cpp, from the objects and with the flags of the one variant that scripts/build makes.
if(ROBUSTELM_INCREMENTAL)
  add_executable(phases EXCLUDE_FROM_ALL bench/phases.cpp
                 "$<FILTER:$<TARGET_OBJECTS:${module}>,INCLUDE,/cpp/(runtime|kernels|data|features|linalg)/>")
  foreach(property INCLUDE_DIRECTORIES COMPILE_OPTIONS LINK_LIBRARIES)
    get_target_property(value ${module} ${property})
    list(FILTER value EXCLUDE REGEX "Python::|pybind11::")
    set_target_properties(phases PROPERTIES ${property} "${value}")
  endforeach()
endif()
