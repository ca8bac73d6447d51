#!/bin/sh
# Tells Gradle of the JDKs that the build compiles with, which it would otherwise download.
homes=$(readlink -f /work/tools/gradle-jdk*/bin/javac | sed 's|/bin/javac$||' | paste -sd,)
mkdir -p ~/.gradle
echo "org.gradle.java.installations.paths=$homes" >>~/.gradle/gradle.properties
