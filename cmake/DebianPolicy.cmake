# CPack runs this on the staged files, to meet Debian's policy.
set(prefix "${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}")

# The loader finds Debian's LLVM without help, and only then does dpkg know its packages.
file(GLOB helpers "${prefix}/libexec/kernway/kernway-*")
foreach(helper IN LISTS helpers)
  file(RPATH_REMOVE FILE "${helper}")
endforeach()

set(documents "${prefix}/share/doc")
file(REMOVE_RECURSE "${documents}/Kernway")
set(folder "${documents}/${CPACK_PACKAGE_NAME}")

string(TIMESTAMP year "%Y" UTC)
file(WRITE "${folder}/copyright" "Format: https://www.debian.org/doc/packaging-manuals/copyright-format/1.0/
Upstream-Name: Kernway

Files: *
Copyright: ${year} The Kernway authors
License: Apache-2.0
 On Debian systems its text is in /usr/share/common-licenses/Apache-2.0.
")

string(TIMESTAMP date "%a, %d %b %Y %H:%M:%S +0000" UTC)
file(WRITE "${folder}/changelog" "${CPACK_PACKAGE_NAME} (${CPACK_PACKAGE_VERSION}) unstable; urgency=medium

  * Kernway ${CPACK_PACKAGE_VERSION}.

 -- ${CPACK_PACKAGE_CONTACT}  ${date}
")
execute_process(COMMAND gzip -9 --no-name "${folder}/changelog" COMMAND_ERROR_IS_FATAL ANY)
file(CHMOD "${folder}/copyright" "${folder}/changelog.gz" PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
