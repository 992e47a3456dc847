cmake_minimum_required(VERSION 3.20...4.1)
project(robustelm LANGUAGES CXX)

set(ROBUSTELM_ISAS "" CACHE STRING "The instruction sets to build; empty for all of the platform's")
set(ROBUSTELM_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
# On Windows, Python wouldn't find Clang's OpenMP library when it imports the module.
string(COMPARE NOTEQUAL "${CMAKE_SYSTEM_NAME}" Windows usually_openmp)
option(ROBUSTELM_OPENMP "Use OpenMP where the compiler has it, and not only std::thread" ${usually_openmp})
option(ROBUSTELM_WERROR "Treat compiler warnings as errors" OFF)
option(ROBUSTELM_TESTS "Also build the C++ unit tests, which need doctest" OFF)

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
find_package(pybind11 3 CONFIG REQUIRED)

# The cmeel-eigen package keeps its CMake files in a folder that find_package doesn't search.
execute_process(
  COMMAND "${Python_EXECUTABLE}" -X utf8 -c "import sys; print(*(p + '/cmeel.prefix' for p in sys.path), sep=';')"
  OUTPUT_VARIABLE eigen_hints OUTPUT_STRIP_TRAILING_WHITESPACE ENCODING UTF-8)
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
    list(APPEND ROBUSTELM_ISAS x86-64-v3)
  endif()
  # macOS hides AVX-512 until a process has used it, so it would never be chosen there.
  if(targets_x86_64 AND NOT APPLE)
    list(APPEND ROBUSTELM_ISAS x86-64-v4)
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

add_library(settings INTERFACE)
target_include_directories(settings INTERFACE cpp)
target_link_libraries(settings INTERFACE Eigen3::Eigen Threads::Threads)
target_compile_options(settings INTERFACE -ffp-contract=fast -fno-math-errno -fopenmp-simd)
# Matrices start on a cache line, for the kernels. An old C++ runtime on Windows crashes on a mutex
# that was made at compile time.
target_compile_definitions(settings INTERFACE EIGEN_DONT_PARALLELIZE EIGEN_MPL2_ONLY
  EIGEN_MAX_ALIGN_BYTES=64 EIGEN_MAX_STATIC_ALIGN_BYTES=16 _DISABLE_CONSTEXPR_MUTEX_CONSTRUCTOR)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # Collecting its own garbage less often saves GCC a tenth of its time on templates.
  target_compile_options(settings INTERFACE --param=ggc-min-heapsize=600000)
endif()
if(ROBUSTELM_OPENMP AND OpenMP_CXX_FOUND)
  target_link_libraries(settings INTERFACE OpenMP::OpenMP_CXX)
endif()
if(ROBUSTELM_SANITIZE)
  set(sanitizers -fsanitize=${ROBUSTELM_SANITIZE} -fno-sanitize-recover=all)
  # Checks of scope would keep the kernels' registers in memory, and make them 25 times slower.
  target_compile_options(settings INTERFACE ${sanitizers} -fno-sanitize-address-use-after-scope -O2 -g1 -UNDEBUG)
  target_link_options(settings INTERFACE ${sanitizers})
endif()

# The files of a folder are compiled as one, which reads Eigen's headers only once.
function(add_folder name folder)
  file(GLOB sources CONFIGURE_DEPENDS cpp/${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/cpp/(bindings/(cpu|variant)|tests/main)\\.cpp$")
  add_library(${name} OBJECT ${sources})
  target_link_libraries(${name} PUBLIC settings)
  target_compile_options(${name} PRIVATE ${ARGN})
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endfunction()

# The bindings run once for each call, so they are built for size, which is quickest.
add_folder(bindings bindings -Os)
target_include_directories(bindings PRIVATE "${PROJECT_BINARY_DIR}/generated")
target_link_libraries(bindings PRIVATE pybind11::headers Python::Module)
target_compile_definitions(bindings PRIVATE ROBUSTELM_VERSION="${SKBUILD_PROJECT_VERSION_FULL}"
  ROBUSTELM_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")

# Each cpp/bindings/bind_x.cpp defines bind_x(module), which module.cpp calls through this list.
file(GLOB binders CONFIGURE_DEPENDS cpp/bindings/bind_*.cpp)
list(TRANSFORM binders REPLACE ".*/(.*)\\.cpp" "BINDER(\\1)")
list(JOIN binders "\n" binders)
file(CONFIGURE OUTPUT generated/binders.inc CONTENT "${binders}\n")

# All but the kernels is compiled once, for the baseline.
file(GLOB core CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}/cpp" cpp/*)
list(FILTER core EXCLUDE REGEX "^(bindings|kernels|tests)$|\\.")
foreach(folder IN LISTS core)
  add_folder(${folder} ${folder})
endforeach()

if(ROBUSTELM_TESTS)
  find_package(doctest CONFIG REQUIRED)
  add_folder(tests tests -O1)
  target_link_libraries(tests PUBLIC doctest::doctest)
  add_library(test_main OBJECT cpp/tests/main.cpp)
  target_link_libraries(test_main PUBLIC doctest::doctest)
  target_compile_options(test_main PRIVATE -O0)
endif()

# Each instruction set's kernels are linked with that into a module of their own. In a shared one the
# linker would merge inline functions, and baseline code could call into AVX2 code.
foreach(isa IN LISTS ROBUSTELM_ISAS)
  if(NOT DEFINED flags_${isa})
    message(FATAL_ERROR "Unknown instruction set ${isa}: use baseline, x86-64-v3 or x86-64-v4")
  endif()
  string(REPLACE "-" "_" module "_core_${isa}")
  add_folder(kernels-${isa} kernels ${flags_${isa}})
  add_extension(${module} cpp/bindings/variant.cpp)
  target_compile_definitions(${module} PRIVATE ROBUSTELM_INIT=PyInit_${module} ROBUSTELM_ISA="${isa}")
  target_link_libraries(${module} PRIVATE kernels-${isa} ${core} bindings)

  # The tests and the benchmark link the very objects that the module ships.
  if(ROBUSTELM_TESTS)
    add_executable(tests-${isa} $<TARGET_OBJECTS:test_main>)
    target_link_libraries(tests-${isa} PRIVATE kernels-${isa} ${core} tests)
  endif()
  if(EXISTS "${PROJECT_SOURCE_DIR}/bench/phases.cpp")
    add_executable(phases-${isa} EXCLUDE_FROM_ALL bench/phases.cpp)
    target_compile_options(phases-${isa} PRIVATE ${flags_${isa}})
    target_link_libraries(phases-${isa} PRIVATE kernels-${isa} ${core})
  endif()
endforeach()
