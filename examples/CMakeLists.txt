# Builds against an installed libedgeaad: cmake -S examples -B build/x -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.21...3.30)
project(edgeaad_examples LANGUAGES C CXX)

find_package(edgeaad 0.1 REQUIRED)

add_executable(host host.c)
target_link_libraries(host PRIVATE edgeaad::static)

add_executable(host_cpp host.cpp)
target_compile_features(host_cpp PRIVATE cxx_std_17)
target_link_libraries(host_cpp PRIVATE edgeaad::shared)
