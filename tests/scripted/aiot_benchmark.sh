#!/bin/sh
# aiot_benchmark. Faults: cut, needs_library (libpaddle_full_api_shared.so must be on LD_LIBRARY_PATH).
echo "$*" >>"${SCRIPTED_CALLS:-/dev/null}"
graph='' is_dir=false runs=1 threads=1 backend=arm shape=''
for word; do
    value=${word#*=}
    case $word in
    --graph=*) graph=$value ;;
    --graph_is_dir=*) is_dir=$value ;;
    --nums_run=*) runs=$value ;;
    --num_threads=*) threads=$value ;;
    --backend=arm | --backend=opencl) backend=$value ;;
    --input_shape=*) shape=$value ;;
    --nums_warmnup=[0-9]* | --cpu_power_mode=[0-5]) ;;
    *) echo "ERROR: unknown command line flag '$word'" >&2 && exit 1 ;;
    esac
done

if [ "${SCRIPTED_FAULT:-}" = needs_library ]; then
    library=libpaddle_full_api_shared.so found='' IFS=:
    for folder in ${LD_LIBRARY_PATH:-}; do [ ! -f "$folder/$library" ] || found=yes; done
    if [ -z "$found" ]; then
        echo "CANNOT LINK EXECUTABLE \"$0\": library \"$library\" not found" >&2
        exit 1
    fi
fi
if [ "$is_dir" != true ] || [ ! -d "$graph" ] || [ -z "$shape" ]; then
    echo "[F  1/ 2  3: 4: 5.  6 model_parser.cc:1 LoadModelPb] $graph is not existed" >&2
    exit 134
fi

lat=$((12 / threads)) round=0
[ "$backend" != opencl ] || lat=2
echo "$shape"
echo "Input name[0]: image"
while [ "$round" -lt "$runs" ]; do
    [ "${SCRIPTED_FAULT:-}$round" != cut2 ] || exit 139
    echo "round: $round, lat: $((round ? lat : lat * 20)).000" # its first round is cold, whatever the warm-up
    round=$((round + 1))
done
echo "Output name[0]: scores"
echo "[ 1 4 ]"
