"""Each way to install pdcc, proved by compiling and running a model away from the checkout.

The prefix and the .deb come from the build directory of $PDCC. FetchContent and pip start from a
git repository that has the working tree. The first builds pdcc from nothing, without optimisation.
To save time, the second is handed the objects of that build directory, and does all else itself."""

import os
import platform
import re
import shutil
import struct
import sys
import unittest
import zipfile
from pathlib import Path
from typing import Any

from commands import DIGITS, PDCC, ROOT, CommandTest

BUILD = Path(PDCC).parent
ANSWERS = "4 3 1 0 5 3 9 5"

# It names the model's first input, and if that is the digits', classifies the file `pictures`.
APPLICATION = r"""
#include "net.h"
#include <stdio.h>
#include <string.h>

int main(int count, char **words) {
    static float pixels[8 * 64];
    const net_tensor input = {.data = pixels, .element = NET_FLOAT32,
                              .rank = 4, .shape = {8, 1, 8, 8}};
    net_tensor outputs[NET_OUTPUT_COUNT];
    net_model *model;
    net_context *context;
    const char *name = net_get_signature()->inputs[0].name;
    if ((count > 1 ? net_model_open(words[1], &model, NULL)
                   : net_model_open_embedded(&model, NULL)) ||
        net_context_create(model, NULL, &context, NULL)) {
        return 1;
    }
    printf("%s", name);
    if (strcmp(name, "image") == 0 && fread(pixels, sizeof pixels, 1, fopen("pictures", "rb")) &&
        net_run_tensors(context, &input, outputs, NULL) == NET_OK) {
        for (int i = 0; i < 8; i++) {
            printf(" %d", (int)((const int64_t *)outputs[0].data)[i]);
        }
    }
}
"""

# A launcher of the compiler, whose last words are: -o OBJECT -c SOURCE.
REUSE = """#!/bin/bash
object=${*: -3:1}
cp "$BUILT/$object" "$object" || exec "$@"
"""

COMPLETE = """
source "$1"; shift
COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
$(complete -p pdcc | sed 's/.*-F //; s/ .*//') "$1" "${@: -1}" "${@: -2:1}"
echo "${COMPREPLY[@]}"
"""


class InstallTest(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        shutil.copytree(DIGITS, self.scratch / "digits")

    def check_command(self, program: Path) -> None:
        self.call(program, "build", "digits/model", "-o", "classify", CFLAGS="-O0")
        self.assertIn(ANSWERS, self.call("./classify", "--input", "digits/pictures.npz"))

    def check_prefix(self, prefix: Path) -> None:
        self.check_command(prefix / "bin/pdcc")
        for name in ("man/man1/pdcc.1", "bash-completion/completions/pdcc", "doc/pdcc/LICENSE"):
            self.assertTrue((prefix / "share" / name).is_file(), name)
        self.write_project("find_package(pdcc 0.1 REQUIRED)\npdcc_add_model(net MODEL [model])")
        path = f"{prefix}/bin{os.pathsep}{os.environ['PATH']}"
        self.call("cmake", "-S", "my app", "-B", "found", "-GNinja", PATH=path)
        self.assertIn(f"={prefix}/share/", (self.scratch / "found/CMakeCache.txt").read_text())

    def install(self) -> Path:
        """The prefix is moved afterwards, as an unpacked archive would be."""
        self.call("cmake", "--install", BUILD, "--prefix", self.scratch / "first")
        return (self.scratch / "first").rename(self.scratch / "a prefix")

    def publish(self) -> tuple[str, str]:
        """Returns the URL and the commit."""
        repository = self.scratch / "repository"
        listing = ["ls-files", "-z", "--cached", "--others", "--exclude-standard", ":!tests"]
        for name in self.call("git", "-C", ROOT, *listing).split("\0"):
            if (ROOT / name).is_file():
                (repository / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(ROOT / name, repository / name)
        git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@localhost"]
        self.call(*git, "init")
        self.call(*git, "add", ".")
        self.call(*git, "commit", "--no-gpg-sign", "-m", "Release")
        return repository.as_uri(), self.call(*git, "rev-parse", "HEAD").strip()

    def write_project(self, commands: str) -> Path:
        """Returns the place of its model."""
        project = self.scratch / "my app"
        model = shutil.copytree(DIGITS / "model", project / "[model]")
        (project / "main.c").write_text(APPLICATION)
        (project / "CMakeLists.txt").write_text(
            "cmake_minimum_required(VERSION 3.20)\nproject(app C)\n"
            f"add_executable(app main.c)\n{commands}\n"
        )
        with zipfile.ZipFile(DIGITS / "pictures.npz") as archive:
            (self.scratch / "pictures").write_bytes(archive.read("image.npy")[-4 * 8 * 64 :])
        return model


class Prefix(InstallTest):
    def test_cmake_install(self):
        self.check_prefix(self.install())

    def test_the_deb(self):
        self.call("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", self.scratch)
        (package,) = self.scratch.glob("pdcc_*.deb")
        depends = self.call("dpkg-deb", "--field", package, "Depends")
        for needed in ("libjansson", "libprotobuf-c", "c-compiler"):
            self.assertIn(needed, depends)
        self.assertIn("Inst pdcc", self.call("apt-get", "install", "--simulate", package))
        self.call("dpkg-deb", "--extract", package, "root")
        self.check_prefix(self.scratch / "root/usr")

    def test_the_manual_page_and_the_completion_have_every_command_and_flag(self):
        prefix = self.install()
        page = prefix / "share/man/man1/pdcc.1"
        self.assertEqual(self.call("sh", "-c", 'groff -man -ww -z "$0" 2>&1', page), "")
        manual = self.call("groff", "-man", "-Tascii", "-P-cbou", "-rLL=500n", page)
        self.assertRegex(manual, r"ENVIRONMENT[\s\S]*PDCC_CACHE\s+Where")

        def complete(*words: str) -> list[str]:
            script = prefix / "share/bash-completion/completions/pdcc"
            return self.call("bash", "-c", COMPLETE, "bash", script, PDCC, *words).split()

        commands = re.findall(r"(?m)^  ([a-z]+) ", self.pdcc("--help"))
        self.assertLessEqual({"inspect", "build", "record", "train"}, set(commands))
        self.assertEqual(complete(""), ["--help", "--version", *commands])
        for command in commands:
            said = self.pdcc(command, "--help")
            self.assertEqual(complete(command, "x", "-"), re.findall(r"(?m)^  (-\S+)", said))
            for line in re.findall(r"(?m)^  (?!--help|--version).*", said):
                self.assertIn(" ".join(line.split()), " ".join(manual.split()))
        self.assertEqual(complete("bu"), ["build"])
        self.assertEqual(complete("build", "--target", "po"), ["portable"])
        self.assertEqual(complete("build", "--isa", "=", "avx"), ["avx2", "avx512"])
        self.assertEqual(complete("build", "--params", ""), [])


class Projects(InstallTest):
    def test_find_package_follows_the_model(self):
        model = self.write_project(
            "find_package(pdcc REQUIRED)\n"
            "pdcc_add_model(net MODEL [model] OPTIONS --target native --isa none)\n"
            "target_compile_options(net PRIVATE -O0)\n"
            "target_link_libraries(app net)"
        )
        prefix = self.install()
        self.call("cmake", "-S", "my app", "-B", "out", "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}")

        def rebuild() -> tuple[int, str]:
            return self.call("cmake", "--build", "out").count("Building C"), self.call("out/app")

        self.assertEqual(rebuild()[1], f"image {ANSWERS}")
        (model / "__model__").touch()
        self.assertEqual(rebuild(), (0, f"image {ANSWERS}"))
        bias = model / "fc_0.b_0"
        bias.write_bytes(bias.read_bytes()[:-12] + struct.pack("<3f", 100, 0, 0))
        self.assertEqual(rebuild(), (1, "image 7 7 7 7 7 7 7 7"))

        shutil.rmtree(model)
        model.mkdir()
        self.assertIn("no program in", self.call("cmake", "out", status=1))
        shutil.copytree(self.fixture("gru-1.8") / "model", model, dirs_exist_ok=True)
        self.assertNotIn("image", rebuild()[1])
        self.assertEqual(list(self.scratch.glob("out/**/net_conv2d.c")), [])

    def test_firmware(self):
        self.write_project(
            "find_package(pdcc REQUIRED)\n"
            "pdcc_add_model(net [model] --target baremetal --shape image=1,1,8,8)"
        )
        options = ["-DCMAKE_SYSTEM_NAME=Generic", "-DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY"]
        tools: dict[str, Any] = {"CC": "arm-none-eabi-gcc", "CFLAGS": "-mcpu=cortex-m4"}
        self.call("cmake", "-S", "my app", "-B", "out", f"-Dpdcc_DIR={BUILD}", *options, **tools)
        self.call("cmake", "--build", "out", "--target", "net")
        (library,) = self.scratch.glob("out/**/libnet.a")
        self.assertIn(" T net_run\n", self.call("arm-none-eabi-nm", library))

    def test_fetch_content_when_cross_compiling(self):
        url, commit = self.publish()
        self.write_project(
            "include(FetchContent)\n"
            f"FetchContent_Declare(pdcc GIT_REPOSITORY {url} GIT_TAG {commit})\n"
            "FetchContent_MakeAvailable(pdcc)\n"
            "pdcc_add_model(app [model]/__model__ NAME net EXTERNAL_WEIGHTS\n"
            "  --shape image=8,1,8,8)\n"
            "target_compile_options(net PRIVATE -O0)\n"
            "target_link_options(app PRIVATE -static)\n"
            "file(GENERATE OUTPUT weights.txt CONTENT $<TARGET_PROPERTY:net,PDCC_WEIGHTS>)"
        )
        options = ["-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_SYSTEM_PROCESSOR=aarch64"]
        options += ["-DPDCC_HOST_OPTIONS=-DCMAKE_BUILD_TYPE=None"]
        self.call("cmake", "-S", "my app", "-B", "out", *options, CC="aarch64-linux-gnu-gcc")
        self.call("cmake", "--build", "out", "--parallel", 2)
        runner = [] if platform.machine() == "aarch64" else ["qemu-aarch64"]
        weights = (self.scratch / "out/weights.txt").read_text()
        self.assertEqual(self.call(*runner, "out/app", weights), f"image {ANSWERS}")
        self.call(*runner, "out/app", status=1)


class Pip(InstallTest):
    def test_a_git_url_and_a_wheel(self):
        """The wheel is the one that pip built for the URL, and left in its cache."""
        source = "git+{}@{}".format(*self.publish())
        self.call(sys.executable, "-m", "venv", "--without-pip", "venv")
        pip = [sys.executable, "-m", "pip", "--python=venv/bin/python", "--cache-dir=cache"]
        reuse = self.scratch / "reuse"
        reuse.write_text(REUSE)
        reuse.chmod(0o755)
        self.call(
            *pip, "install", "--no-compile", source, CMAKE_C_COMPILER_LAUNCHER=reuse, BUILT=BUILD
        )
        (wheel,) = self.scratch.glob("cache/**/pdcc-*-py3-none-linux_*.whl")
        shutil.rmtree(self.scratch / "repository")

        def check_module(home: Path, path: object) -> None:
            script = (
                "import numpy, pdcc, pathlib\n"
                "outputs = pdcc.compile('digits/model')(**numpy.load('digits/pictures.npz'))\n"
                "print(*list(outputs.values())[0].ravel(), pdcc.executable())\n"
                "assert pathlib.Path(pdcc.__file__).with_name('py.typed').exists()"
            )
            printed = self.call("venv/bin/python", "-c", script, PYTHONPATH=path, CFLAGS="-O0")
            self.assertEqual(printed, f"{ANSWERS} {home}/bin/pdcc\n")

        self.check_prefix(self.scratch / "venv")
        check_module(self.scratch / "venv", "")
        self.call(*pip, "uninstall", "--yes", "pdcc")
        self.call(*pip, "install", "--no-deps", "--target", "vendored", wheel)
        self.check_command(self.scratch / "vendored/bin/pdcc")
        check_module(self.scratch / "vendored", self.scratch / "vendored")


if __name__ == "__main__":
    unittest.main()
