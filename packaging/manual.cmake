# Writes the manual page OUTPUT from what the program PDCC says under --help, and from the table of
# variables in the page REFERENCE. Text is never split into lists, as it holds semicolons.
cmake_policy(VERSION 3.20)

function(ask result)
  execute_process(COMMAND ${PDCC} ${ARGN} OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

function(escape variable)
  string(REPLACE "\\" "\\e" text "${${variable}}")
  string(REPLACE "-" "\\-" text "${text}")
  string(REPLACE "'" "\\(aq" text "${text}")
  string(REPLACE "\n." "\n\\&." text "${text}")
  set(${variable} "${text}" PARENT_SCOPE)
endfunction()

function(describe_command result name)
  ask(text ${name} --help)
  escape(text)
  string(REGEX REPLACE "\n  \\\\-\\\\-(help|version) [^\n]*" "" text "${text}")
  string(REGEX REPLACE "^usage: ([^\n]*)\n\n" ".SS \"\\1\"\n" text "${text}")
  string(REPLACE "\n\noptions:" "" text "${text}")
  string(REGEX REPLACE "\n  (\\\\-[^ ]+) ([^ ]*) +([^\n]*)" "\n.TP\n\\\\fB\\1\\\\fR \\\\fI\\2\\\\fR\n\\3"
    text "${text}")
  string(REGEX REPLACE "\n\nexample:\n(.*)" "\n.PP\nExample:\n.PP\n.EX\n\\1.EE\n" text "${text}")
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

function(describe_environment result)
  file(READ "${REFERENCE}" text)
  string(REGEX MATCH "\n## Environment\n\n[^\n]*\n[^\n]*((\n\\|[^\n]*)+)" _ "${text}")
  set(text "${CMAKE_MATCH_1}")
  string(REGEX REPLACE "\\[([^]]*)\\]\\([^)]*\\)" "\\1" text "${text}")
  escape(text)
  string(REGEX REPLACE "`([^`]*)`" "\\\\fB\\1\\\\fR" text "${text}")
  string(REGEX REPLACE "\n\\| ([^|]*) \\| ([^\n]*) \\|" "\n.TP\n\\1\n\\2" text "${text}")
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

function(write_manual)
  ask(version --version)
  string(STRIP "${version}" version)
  ask(overview --help)
  string(REGEX MATCHALL "\n  [a-z]+ " names "${overview}")
  escape(overview)
  string(REGEX MATCH "^usage: ([^\n]*)\n\n([^\n]*)\n\ncommands:(.*)\n\n(.*)$" _ "${overview}")
  set(usage "${CMAKE_MATCH_1}")
  set(purpose "${CMAKE_MATCH_2}")
  set(commands "${CMAKE_MATCH_3}")
  set(notes "${CMAKE_MATCH_4}")
  string(REGEX REPLACE "\n  ([a-z]+) +" "\n.TP 10\n.B \\1\n" commands "${commands}")

  set(page ".TH PDCC 1 \"\" \"${version}\" \"User Commands\"\n.nh\n.ad l\n")
  string(APPEND page ".SH NAME\npdcc \\- ahead\\-of\\-time compiler for PaddlePaddle models\n"
    ".SH SYNOPSIS\n${usage}\n.SH DESCRIPTION\n${purpose}${commands}\n.PP\n${notes}.SH COMMANDS\n")
  foreach(name IN LISTS names)
    string(STRIP "${name}" name)
    describe_command(section ${name})
    string(APPEND page "${section}")
  endforeach()
  describe_environment(variables)
  string(APPEND page ".SH ENVIRONMENT${variables}\n"
    ".SH \"SEE ALSO\"\nThe whole manual is in \\fIshare/doc/pdcc\\fR, under the prefix of pdcc.\n")
  file(REMOVE "${OUTPUT}") # an installation by root may have left it
  file(WRITE "${OUTPUT}" "${page}")
endfunction()

write_manual()
