cmake_minimum_required(VERSION 3.16)
project(stepscope VERSION 0.1.0 LANGUAGES C)

option(STEPSCOPE_PROGRAM "Build the program as well as the library" ON)
option(STEPSCOPE_WERROR "Treat warnings as errors" ON)
option(STEPSCOPE_TESTS "Build the unit tests, which need cmocka" OFF)
option(STEPSCOPE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)
add_compile_options(-std=c17 -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes
                    -Wvla -Wformat=2 $<$<BOOL:${STEPSCOPE_WERROR}>:-Werror>)

include(GNUInstallDirs)
include(cmake/dependencies.cmake)
include(cmake/embed.cmake)

# This is loaded into the user's Python, which has no sanitizer runtime.
file(GLOB_RECURSE injected_sources CONFIGURE_DEPENDS src/record/injected/*.c)
add_library(injected MODULE ${injected_sources} src/base/arena.c src/base/bytes.c src/base/map.c src/base/pool.c
                            src/base/text.c src/base/vector.c src/model/ownership.c src/wire/encode.c
                            src/record/control_groups.c src/record/memory_counters.c)
set_target_properties(injected PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY python/stepscope_recorder)
target_include_directories(injected PRIVATE src)
target_include_directories(injected SYSTEM PRIVATE ${libxxhash_dev_INCLUDE_DIR})
target_link_libraries(injected PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(injected PRIVATE -fno-sanitize=all -fno-plt -ffunction-sections -fdata-sections)
target_link_options(injected PRIVATE -s -fno-sanitize=all LINKER:--gc-sections
                    LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/injected.map)

file(GLOB_RECURSE recorder_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/python python/stepscope_recorder/*.py)
embed_files(ss_recorder_files ROOTS ${PROJECT_SOURCE_DIR}/python ${PROJECT_BINARY_DIR}/python
            FILES sitecustomize.py ${recorder_files} BUILT stepscope_recorder/injected.so DEPENDS injected)
file(GLOB keras_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/python python/stepscope_keras/*.py)
embed_files(ss_keras_files ROOTS ${PROJECT_SOURCE_DIR}/python FILES ${keras_files})
file(GLOB_RECURSE example_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} examples/recording/*)
embed_files(ss_example_files ROOTS ${PROJECT_SOURCE_DIR} FILES ${example_files})
embed_files(ss_sample_files ROOTS ${PROJECT_SOURCE_DIR}/src/runner/feeds FILES sample.png)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} src/*.c)
list(FILTER core_sources EXCLUDE REGEX "^src/(cli|mpi|serve|record/injected)/")
# `run` limits its traces as the recorder does, in the process that it starts for TensorFlow.
list(APPEND core_sources src/record/injected/relocations.c src/record/injected/run_counts.c
     src/record/injected/trace_limit.c)
add_library(stepscope_core STATIC ${core_sources} ss_recorder_files.c ss_keras_files.c ss_example_files.c ss_sample_files.c)
set_target_properties(stepscope_core PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_include_directories(stepscope_core PUBLIC include src)
target_compile_definitions(stepscope_core PUBLIC SS_VERSION="${PROJECT_VERSION}")
target_link_libraries(stepscope_core PUBLIC stepscope_dependencies)
if(STEPSCOPE_SANITIZE)
  # GCC's `undefined` leaves out casts of a float that no integer can hold.
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow)
  target_compile_options(stepscope_core PUBLIC ${sanitizers} -fno-sanitize-recover=all)
  target_link_options(stepscope_core PUBLIC ${sanitizers})
  # Clang counts the end of an empty vector, NULL + 0, as an overflow. GCC keeps the check, and allows that.
  target_compile_options(stepscope_core PUBLIC $<$<C_COMPILER_ID:Clang>:-fno-sanitize=pointer-overflow>)
endif()

include(cmake/library.cmake)

if(STEPSCOPE_PROGRAM)
  file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.c)
  list(FILTER cli_sources EXCLUDE REGEX "/main\\.c$")
  add_library(stepscope_commands STATIC ${cli_sources})
  target_link_libraries(stepscope_commands PUBLIC stepscope_core stepscope_program_dependencies)
  add_executable(stepscope src/cli/main.c)
  target_link_libraries(stepscope PRIVATE stepscope_commands)
  if(STEPSCOPE_SANITIZE)
    # The tests start it thousands of times, and relocating the sanitizers' tables takes a sixth of each start.
    target_link_options(stepscope PRIVATE -no-pie)
  endif()
  include(cmake/viewer.cmake)
  include(cmake/manual.cmake)
  include(cmake/mpi.cmake)
  install(TARGETS stepscope)
else()
  embed_files(ss_viewer_files ROOTS ${PROJECT_SOURCE_DIR})
endif()
target_sources(stepscope_core PRIVATE ss_viewer_files.c)

if(STEPSCOPE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
