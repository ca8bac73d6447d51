#!/bin/sh
# Tests for .NET Framework can be compiled here, but only Windows can run them.
for sdk in /work/tools/dotnet/lib/dotnet/sdk/[0-9]*; do
    mkdir -p "$sdk/Current/Microsoft.Common.targets/ImportAfter"
    cat >"$sdk/Current/Microsoft.Common.targets/ImportAfter/glovebox.targets" <<'END'
<Project>
  <PropertyGroup Condition="'$(TargetFrameworkIdentifier)' == '.NETFramework'">
    <IsTestProject>false</IsTestProject>
    <IsTestingPlatformApplication>false</IsTestingPlatformApplication>
  </PropertyGroup>
</Project>
END
done
