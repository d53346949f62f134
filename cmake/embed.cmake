# Writes OUTPUT, the C file that defines the table of codegen/embedded.h, from the paths in LIST.
file(READ ${LIST} paths)
set(table "")
foreach(path ${paths})
  file(READ ${path} text)
  string(REPLACE "\\" "\\\\" text "${text}")
  string(REPLACE "\"" "\\\"" text "${text}")
  string(REPLACE "?" "\\?" text "${text}")
  string(REPLACE "\n" "\\n\"\n     \"" text "${text}")
  string(APPEND table "    {\"${path}\",\n     \"${text}\"},\n")
endforeach()
list(LENGTH paths count)
file(WRITE ${OUTPUT} "#include \"codegen/embedded.h\"

const EmbeddedFile embedded_files[] = {
${table}};
const int embedded_file_count = ${count};
")
