#!/bin/sh
# Fetches Composer from its makers. Usage: composer.sh [VERSION]
case $1 in
[12].*.*) release=$1 ;;
2.2) release=latest-2.2.x ;;
*) release=latest-stable ;;
esac
mkdir -p ~/.local/bin
# shellcheck disable=SC2016 # These variables are PHP's.
php -r '[, $url, $file] = $argv;
    if (!copy($url, $file) || strtok(file_get_contents("$url.sha256sum"), " ") !== hash_file("sha256", $file)) {
        fwrite(STDERR, "Composer could not be downloaded whole from $url\n");
        exit(1);
    }' "https://getcomposer.org/download/$release/composer.phar" ~/.local/bin/composer
chmod +x ~/.local/bin/composer
# Or it would report each download with a POST, which the gateway refuses.
~/.local/bin/composer config --global notify-on-install false
