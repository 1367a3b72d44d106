# What `make install` and `make package` deliver.
include(GNUInstallDirs)

set(manuals ${PROJECT_BINARY_DIR}/manual/decant.1 ${PROJECT_BINARY_DIR}/manual/decant ${PROJECT_BINARY_DIR}/manual/_decant)
add_custom_command(
  OUTPUT ${manuals}
  COMMAND python3 -B ${PROJECT_SOURCE_DIR}/tools/manual/generate.py $<TARGET_FILE:decant> ${PROJECT_BINARY_DIR}/manual
  DEPENDS decant tools/manual/generate.py)
add_custom_target(manuals ALL DEPENDS ${manuals})

set(private_libraries ${library_dependencies})
list(TRANSFORM private_libraries REPLACE "Threads::Threads" pthread)
list(TRANSFORM private_libraries REPLACE ".*::" "")
list(JOIN private_libraries " -l" private_libraries)
file(RELATIVE_PATH prefix_from_pkgconfig /${CMAKE_INSTALL_LIBDIR}/pkgconfig /)
configure_file(cmake/decant.pc.in decant.pc @ONLY)

install(TARGETS decant decant_shared decant_static)
install(FILES include/decant.h TYPE INCLUDE)
install(FILES ${PROJECT_BINARY_DIR}/decant.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES ${PROJECT_BINARY_DIR}/manual/decant.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${PROJECT_BINARY_DIR}/manual/decant DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${PROJECT_BINARY_DIR}/manual/_decant DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
install(FILES README.md TYPE DOC)
# The workbench's page has these two built in, and their licences ask for the notice.
foreach(package node-dagre-layout node-lodash)
  install(FILES /usr/share/doc/${package}/copyright DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright.${package} OPTIONAL)
endforeach()
install(DIRECTORY docs examples TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Decompiler and binary analysis engine for x86 and x86-64")
set(CPACK_PACKAGE_CONTACT "Decant maintainers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "gcc | clang, libc6-dev") # for `verify`, and to rebuild the C
include(CPack)
