# What `cmake --install` and CPack deliver. Nothing installed names its prefix.
include(CMakePackageConfigHelpers)

set(servers stele-standalone stele-master stele-tabletserver)
install(TARGETS stele_program ${servers} stele-bench)

find_program(HELP2MAN help2man REQUIRED)
foreach(server IN LISTS servers)
  add_custom_command(
    OUTPUT ${PROJECT_BINARY_DIR}/share/man/man1/${server}.1
    COMMAND ${HELP2MAN} --no-info --name "a server of the Stele database" $<TARGET_FILE:${server}>
            --output ${PROJECT_BINARY_DIR}/share/man/man1/${server}.1
    DEPENDS ${server}
    VERBATIM)
  list(APPEND manuals ${PROJECT_BINARY_DIR}/share/man/man1/${server}.1)
endforeach()
add_custom_target(manuals ALL DEPENDS ${manuals})
install(DIRECTORY ${PROJECT_BINARY_DIR}/share/ TYPE DATA)
install(DIRECTORY docs/ client/examples TYPE DOC)
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)

install(DIRECTORY deploy/systemd/ DESTINATION lib/systemd/system FILES_MATCHING PATTERN *.service)
install(FILES deploy/systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME stele.conf)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Stele)
install(EXPORT stele_library NAMESPACE Stele:: FILE SteleConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(SteleConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/SteleConfigVersion.cmake DESTINATION ${package_folder})

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Stele project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "sorted wide-column database that speaks Cloud Bigtable's API")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "The servers, the command-line client and the C library.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS zookeeperd)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/deploy/debian/postinst)
include(CPack)
