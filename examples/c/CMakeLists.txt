cmake_minimum_required(VERSION 3.16)
project(slowest LANGUAGES C)

find_package(stepscope 0.1 REQUIRED)
add_executable(slowest slowest.c)
target_link_libraries(slowest PRIVATE stepscope::stepscope)
