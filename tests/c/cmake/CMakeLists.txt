# A project that finds the installed library, and links its shared and its static form.

cmake_minimum_required(VERSION 3.16)
project(consumer C CXX)

find_package(cittert 99 QUIET)
if(cittert_FOUND)
  message(FATAL_ERROR "the package claims to be version 99")
endif()
find_package(cittert 0.1 REQUIRED)

set(examples "${CMAKE_CURRENT_SOURCE_DIR}/../../../examples/c")
add_executable(shared "${examples}/fit_ring.cpp")
target_link_libraries(shared PRIVATE cittert::cittert)
add_executable(static ../surface.c ../check.c ../reference.c)
target_link_libraries(static PRIVATE cittert::static)
add_executable(galario ../galario_program.cpp)
target_link_libraries(galario PRIVATE cittert::galario)
