# Installs `libraries` with their header, a CMake package and a pkg-config file. Nothing installed
# names the prefix, so the tree can be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/edgeaad)
install(TARGETS ${libraries} EXPORT edgeaad INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT edgeaad NAMESPACE edgeaad:: FILE edgeaadConfig.cmake DESTINATION ${package_dir})
install(FILES csrc/include/edgeaad.h TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

write_basic_package_version_file(edgeaadConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/edgeaadConfigVersion.cmake DESTINATION ${package_dir})

cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}
           OUTPUT_VARIABLE include_from_lib)
configure_file(csrc/package/edgeaad.pc.in edgeaad.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/edgeaad.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
