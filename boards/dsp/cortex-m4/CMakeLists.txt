# The reference firmware: cmake -S boards/dsp/cortex-m4 -B build/m4 && cmake --build build/m4
cmake_minimum_required(VERSION 3.21...3.30)
set(CMAKE_TOOLCHAIN_FILE ${CMAKE_CURRENT_LIST_DIR}/toolchain.cmake CACHE FILEPATH "")
set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "")
project(edgeaad_firmware LANGUAGES C)

set(EAAD_FLOAT OFF)
set(EAAD_STANET OFF)
add_subdirectory(../../.. edgeaad)

set(script ${PROJECT_SOURCE_DIR}/mps2_an386.ld)
add_executable(firmware main.c mps2_an386.c ../dsp_end.c)
set_target_properties(firmware PROPERTIES SUFFIX .elf LINK_DEPENDS ${script})
target_include_directories(firmware PRIVATE ..)
target_compile_options(firmware PRIVATE -Wall -Wextra -Wconversion -Wshadow
                                        $<$<BOOL:${EAAD_STRICT}>:-Werror>)
target_link_libraries(firmware PRIVATE edgeaad::static)
target_link_options(firmware PRIVATE -nostartfiles -T${script} -Wl,--gc-sections)
