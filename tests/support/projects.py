"""A tiny project for each ecosystem, whose dependencies are put in the stand-in for its registry.

Each function takes that stand-in, and returns the project's files. All but Maven's have two tests,
one of which wants 42 from the file `answer`. Real test runners come from Debian's packages where
the registry cannot be reached.
"""

import base64
import hashlib
import json
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from standins.registries import tarred, zipped

from support.gateway import Page
from support.product import ROOT

ANSWER = {"answer": "42"}


def files_under(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def unpack_debian(folder, *names):
    folder.mkdir()
    subprocess.run(["apt-get", "download", *names], cwd=folder, check=True, capture_output=True)
    for package in folder.glob("*.deb"):
        subprocess.run(["dpkg-deb", "-x", package, folder], check=True)
    return folder / "usr"


def ruby(registries, folder):
    gems = unpack_debian(folder / "gems", "rake", "ruby-minitest") / "share/rubygems-integration"
    for gem in gems.glob("all/gems/*"):
        programs = [path.name for path in gem.glob("exe/*")]
        registries.add_gem(*gem.name.rsplit("-", 1), files_under(gem), executables=programs)
    extension = {
        "ext/extconf.rb": "require 'mkmf'\nhave_func('atoi') or abort\ncreate_makefile('two')\n",
        "ext/two.c": "#include <ruby.h>\n"
        'void Init_two(void) { rb_define_global_const("TWO", INT2FIX(2)); }\n',
    }
    registries.add_gem("two", "1.0.0", extension, extensions=["ext/extconf.rb"])
    return ANSWER | {
        # No such release was made.
        "Gemfile": "source 'https://rubygems.org'\nruby '3.3.99'\n"
        "gem 'rake'\ngem 'minitest'\ngem 'two'\n",
        "Rakefile": "require 'rake/testtask'\nRake::TestTask.new\n",
        "test/test_it.rb": "require 'minitest/autorun'\nrequire 'two'\n"
        "class ItTest < Minitest::Test\n  def test_two = assert_equal(2, TWO)\n"
        "  def test_answer = assert_equal('42', File.read('answer'))\nend\n",
    }


def debian_php(folder, program):
    """The program and its libraries, as they would be under /usr."""
    only = [
        f"--no-{kind}" for kind in "recommends suggests conflicts breaks replaces enhances".split()
    ]
    listing = subprocess.check_output(
        ["apt-cache", "depends", "--recurse", *only, program], text=True
    )
    names = re.findall(r"^(?:php-[a-z]|phpunit|composer|jsonlint)\S*", listing, re.M)
    files = files_under(unpack_debian(folder / program, *names))
    return {name: data for name, data in files.items() if re.match("bin|share/php", name)}


def php(registries, folder):
    start = 'set_include_path("$usr/share/php"); require "$usr/bin/{}";'
    archive = base64.b64encode(tarred(debian_php(folder, "composer"))).decode()
    unpack = f"file_put_contents(\"$usr.tar\", base64_decode('{archive}'));"
    unpack += '(new PharData("$usr.tar"))->extractTo($usr);'
    composer = (
        f"#!/usr/bin/env php\n<?php $usr = '/tmp/composer'; if (!is_dir($usr)) {{ {unpack} }}"
    )
    registries.add_composer((composer + start.format("composer")).encode())
    phpunit = {"phpunit": "#!/usr/bin/env php\n<?php $usr = __DIR__; " + start.format("phpunit")}
    registries.add_php_package(
        "phpunit/phpunit", "9.6.0", phpunit | debian_php(folder, "phpunit"), bin=["phpunit"]
    )
    manifest = {"require": {"php": "~8.3.0", "ext-absent": "*"}}
    return ANSWER | {
        "composer.json": json.dumps(manifest | {"require-dev": {"phpunit/phpunit": "^9"}}),
        "phpunit.xml": "<phpunit><testsuites><testsuite name='all'><directory>tests</directory>"
        "</testsuite></testsuites></phpunit>",
        "tests/ItTest.php": "<?php class ItTest extends PHPUnit\\Framework\\TestCase {\n"
        "function testMemory() { $this->assertSame('-1', ini_get('memory_limit')); }\n"
        "function testAnswer() { $this->assertSame('42', file_get_contents('answer')); }\n}\n",
    }


ADAPTER = """\
using Microsoft.VisualStudio.TestPlatform.ObjectModel;
using Microsoft.VisualStudio.TestPlatform.ObjectModel.Adapter;
using Microsoft.VisualStudio.TestPlatform.ObjectModel.Logging;

[FileExtension(".dll"), DefaultExecutorUri("executor://it"), ExtensionUri("executor://it")]
public class Adapter : ITestDiscoverer, ITestExecutor {
    public void DiscoverTests(IEnumerable<string> files, IDiscoveryContext context,
                              IMessageLogger log, ITestCaseDiscoverySink sink) {}
    public void Cancel() {}
    public void RunTests(IEnumerable<TestCase> tests, IRunContext context, IFrameworkHandle to) {}
    public void RunTests(IEnumerable<string> files, IRunContext context, IFrameworkHandle to) {
        foreach (var test in typeof(ItTest).GetMethods().Where(method => method.IsStatic))
            to.RecordResult(new(new($"ItTest.{test.Name}", new("executor://it"), files.First())) {
                Outcome = (bool)test.Invoke(null, null) ? TestOutcome.Passed : TestOutcome.Failed});
    }
}
"""

ADAPTER_PROPERTIES = """\
<Project>
  <PropertyGroup>
    <ItSdk>$(MSBuildExtensionsPath)</ItSdk>
    <IsTestProject>true</IsTestProject>
    <AssemblyName>It.TestAdapter</AssemblyName>
    <GenerateRuntimeConfigurationFiles>true</GenerateRuntimeConfigurationFiles>
  </PropertyGroup>
  <ItemGroup>
    <Compile Include="$(MSBuildThisFileDirectory)Adapter.cs" />
    <Reference Include="$(ItSdk)testhost.dll" />
    <Reference Include="$(ItSdk)Microsoft.VisualStudio.TestPlatform.ObjectModel.dll" />
  </ItemGroup>
</Project>
"""


def dotnet(registries, folder):
    """Debian has no test framework for .NET, so the package holds a small one for VSTest."""
    package = {"build/It.Framework.props": ADAPTER_PROPERTIES, "build/Adapter.cs": ADAPTER}
    registries.add_nupkg("It.Framework", "1.0.0", package)
    return ANSWER | {
        "global.json": '{"sdk": {"version": "10.0.900"}}',  # no such release was made
        "It.slnx": '<Solution><Project Path="test/It.Tests.csproj" /></Solution>',
        "test/It.Tests.csproj": '<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup>'
        "<TargetFramework>net10.0</TargetFramework><ImplicitUsings>true</ImplicitUsings>"
        '</PropertyGroup><ItemGroup><PackageReference Include="It.Framework" Version="1.0.0" />'
        "</ItemGroup></Project>",
        "test/ItTest.cs": "public class ItTest {\npublic static bool Culture() => "
        '1.5.ToString(new System.Globalization.CultureInfo("fr-FR")) == "1,5";\n'
        'public static bool Answer() => File.ReadAllText("/work/repo/answer") == "42";\n}\n',
    }


def gradle(registries, folder):
    """The distribution is conda-forge's build, and JUnit comes from the real Maven repository."""
    wish = {"folder": str(folder / "gradle"), "packages": ["gradle"], "without": ["*"]}
    installer = shutil.copy(ROOT / "guest/tools/install-tools.py", folder)
    subprocess.run([sys.executable, installer, json.dumps(wish)], check=True, capture_output=True)
    launcher = next(folder.glob("gradle/**/lib/gradle-launcher-*.jar"))
    version, home = launcher.stem.rsplit("-", 1)[1], launcher.parents[1]
    content = {f"gradle-{version}/{name}": data for name, data in files_under(home).items()}
    folders = {f"{folder}/": "" for name in content for folder in Path(name).parents[:-1]}
    url = registries.add_gradle(version, zipped(dict(sorted((folders | content).items()))))
    with zipfile.ZipFile(next(home.glob("lib/**/gradle-wrapper-main-*.jar"))) as holder:
        wrapper = holder.read("gradle-wrapper.jar")
    registries.add_gradle_plugin("example.it", "1.0", "org.gradle.api.plugins.JavaPlugin")
    return ANSWER | {
        "gradlew": 'exec java -jar gradle/wrapper/gradle-wrapper.jar "$@"\n',
        "gradle/wrapper/gradle-wrapper.jar": wrapper,
        "gradle/wrapper/gradle-wrapper.properties": f"distributionUrl={url}\n",
        "build.gradle": "plugins { id 'example.it' version '1.0' }\n"
        "repositories { google(); mavenCentral() }\n"
        "dependencies { testImplementation 'junit:junit:4.13.2' }\n",
        "src/test/java/ItTest.java": "import java.nio.file.*;\nimport org.junit.*;\n"
        "public class ItTest {\n@Test public void nothing() {}\n"
        "@Test public void answer() throws Exception {\n"
        'Assert.assertEquals("42", Files.readString(Path.of("answer")));\n}\n}\n',
    }


def bun(registries, folder):
    """Bun and its dependency come from the real registry."""
    manifest = {"packageManager": "bun@1.3.14", "dependencies": {"is-number": "7.0.0"}}
    return ANSWER | {
        "package.json": json.dumps(manifest),
        "it.spec.ts": "import isNumber from 'is-number'\n"
        "test('number', () => expect(isNumber(1)).toBe(true))\n"
        "test('answer', async () => expect(await Bun.file('answer').text()).toBe('42'))\n",
    }


def maven(registries):
    """Its parent is in a repository that is allowed, and its dependency in one that is not."""

    def named(name):
        return f"<groupId>a</groupId><artifactId>{name}</artifactId><version>1.0</version>"

    def pom(inside):
        return f"<project><modelVersion>4.0.0</modelVersion>{inside}</project>"

    urls = {
        "first": "https://dl.google.com/dl/android/maven2",
        "second": "https://second.invalid/m2",
    }
    parent = pom(named("parent") + "<packaging>pom</packaging>").encode()
    checksum = {"X-Checksum-SHA1": hashlib.sha1(parent).hexdigest()}
    registries.pages[f"{urls['first']}/a/parent/1.0/parent-1.0.pom"] = Page(
        parent, headers=checksum
    )
    project = f"<parent>{named('parent')}</parent><artifactId>it</artifactId><repositories>"
    for name, url in urls.items():
        project += f"<repository><id>{name}</id><url>{url}</url></repository>"
    project += (
        f"</repositories><dependencies><dependency>{named('absent')}</dependency></dependencies>"
    )
    # Debian's Maven lacks the transport that reads the header, so another is fetched.
    return {"pom.xml": pom(project), ".tool-versions": "maven 3.9.11\n"}
