# CPack runs this on the staged files. Debian's policy asks for a copyright file and a changelog under the package's name.
set(documents "${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}/share/doc")
file(REMOVE_RECURSE "${documents}/Kernway")
set(folder "${documents}/${CPACK_PACKAGE_NAME}")

file(WRITE "${folder}/copyright" "Format: https://www.debian.org/doc/packaging-manuals/copyright-format/1.0/
Upstream-Name: Kernway

Files: *
Copyright: The Kernway authors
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
