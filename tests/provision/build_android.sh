#!/bin/bash
# Stands in for Paddle Lite's lite/tools/build_android.sh. It compiles nothing, and keeps the real one's rules.
# Each result is a text of the settings that it was "built" with. A file ./fault is sourced in place of the build.
set -e

arch=armv8 toolchain=gcc stl=c++_static api=21
java=ON opencl=OFF profile=OFF benchmark=OFF fp16=OFF extra=OFF exception=OFF log=ON

die() {
    echo "$1"
    exit 1
}

build() {
    local root folder
    root=$PWD/$(dirname "$0")/../..
    [ -f "$root/lite/tools/build_android.sh" ] || die "Call it from the root, by a relative path."
    [[ "$root$NDK_ROOT" != *" "* ]] || die "A path has a space in it."
    folder=$root/build.lite.android.$arch.$toolchain
    rm -rf "$folder"
    mkdir "$folder"
    [ -n "$NDK_ROOT" ] || die "Must set ANDROID_NDK or env NDK_ROOT"
    [[ $NDK_ROOT =~ android-ndk-r[0-9]{2} ]] || exit 1
    [ -f "$NDK_ROOT/build/cmake/android.toolchain.cmake" ] || die "Could not find toolchain file"
    [[ $arch == armv[78] ]] || die "No such arch."
    [ "$api" -ge "$([ "$arch" = armv7 ] && echo 16 || echo 21)" ] || die "The API level is too low."
    python -c pass
    if [ -f fault ]; then
        # shellcheck source=/dev/null
        . ./fault
    fi

    if [ "$1" = tiny ]; then
        profile=OFF benchmark=OFF
    fi
    if [ "$benchmark" = ON ]; then
        extra=ON exception=ON opencl=ON log=$profile
    fi
    [ "$java" = OFF ] || die "Could NOT find Java"
    printf '[%3d%%] Building\n' 7 52 100

    local result=$folder/lite/api/tools/benchmark/benchmark_bin sdk
    if [ "$benchmark" = OFF ]; then
        sdk=$folder/inference_lite_lib.android.$arch
        [ "$opencl" = OFF ] || sdk=$sdk.opencl
        mkdir -p "$sdk/cxx/include"
        touch "$sdk/cxx/include/paddle_api.h" "$sdk/cxx/include/paddle_place.h"
        result=$sdk/cxx/lib/libpaddle_light_api_shared.so
    fi
    mkdir -p "$(dirname "$result")"
    echo "publish=$1 arch=$arch stl=$stl api=$api opencl=$opencl profile=$profile fp16=$fp16 extra=$extra" \
        "exception=$exception log=$log jobs=${LITE_BUILD_THREADS:-4}" >"$result"
    exit 0
}

for word in "$@"; do
    value=${word#*=}
    case $word in
    --arch=*) arch=$value ;;
    --toolchain=*) toolchain=$value ;;
    --android_stl=*) stl=$value ;;
    --android_api_level=*) api=$value ;;
    --with_java=*) java=$value ;;
    --with_opencl=*) opencl=$value ;;
    --with_profile=*) profile=$value ;;
    --with_benchmark=*) benchmark=$value ;;
    --with_arm82_fp16=*) fp16=$value ;;
    --with_extra=*) extra=$value ;;
    --with_log=*) log=$value ;;
    --with_exception=*)
        exception=$value
        [ "$exception $arch $toolchain" != "ON armv7 gcc" ] || die "Exceptions on armv7 need clang."
        ;;
    full_publish) build full ;;
    *) die "Error: unsupported argument $word" ;;
    esac
done
build tiny
