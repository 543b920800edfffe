/* The buffers of a signature's inputs and outputs, and their shapes. */
#include "api.h"
#include "core/support.h"

static const int ELEMENT_TYPES[DTYPE_COUNT] = {
    [FLOAT32] = 1, [INT32] = 2,    [UINT8] = 3,    [INT64] = 4,   [BOOL8] = 6,   [INT16] = 7,
    [INT8] = 9,    [FLOAT16] = 10, [FLOAT64] = 11, [UINT64] = 13, [UINT32] = 16, [UINT16] = 17,
};
/* For an output whose size is known only after the run. Pages that are never written take no memory. */
enum { SPARE_BYTES = sizeof(void *) > 4 ? 256 << 20 : 32 << 20, ALIGNMENT = 64 };

static const char *name_of(void *tensor) {
    const char *name;
    CALL("bad_model", GetTensorName, tensor, &name);
    return name ? name : "";
}

static void make_side(Side *side, size_t count) {
    *side = (Side){count,
                   allocate(count * sizeof(void *)),
                   allocate(count * sizeof(size_t)),
                   allocate(count * sizeof(size_t)),
                   allocate(count * sizeof(TensorType)),
                   allocate(count * sizeof(Tensor))};
}

static bool is_taken(const Side *side, size_t index, size_t slot) {
    while (index && side->slots[index - 1] != slot) index--;
    return index > 0;
}

/* Give tensors[index] the first free slot that holds this tensor or, if that is NULL, one of this name. */
static void find_slot(Sides *sides, Side *side, size_t index, void *tensor, const char *name) {
    for (size_t slot = 0; slot < side->count; slot++) {
        void *held;
        if (side == &sides->inputs) CALL("bad_model", GetSignatureInputTensorByIndex, sides->signature, slot, &held);
        else CALL("bad_model", GetSignatureOutputTensorByIndex, sides->signature, slot, &held);
        if ((tensor ? held != tensor : strcmp(name_of(held), name) != 0) || is_taken(side, index, slot)) continue;
        side->slots[index] = slot;
        CALL("bad_model", GetRankedTensorType, held, &side->types[index]);
        side->tensors[index].name = name_of(held);
        side->tensors[index].dtype = dtype_numbered(ELEMENT_TYPES, side->types[index].element);
        return;
    }
    fail("bad_shape", "The model's signature has no tensor '%s', or it was given twice.", name);
}

static Tensor shaped(Tensor tensor, const Layout *layout) {
    if (layout->rank > MAX_RANK) fail("bad_shape", "The tensor '%s' has too many dimensions.", tensor.name);
    tensor.rank = layout->rank;
    for (int i = 0; i < tensor.rank; i++) tensor.dims[i] = layout->dims[i];
    return tensor;
}

/* LiteRT would clear all of a buffer of its own, and makes none of 0 bytes. */
static void *own_buffer(TensorType type, size_t bytes, bool is_input) {
    void *memory, *buffer;
    if (posix_memalign(&memory, ALIGNMENT, bytes) != 0) fail("out_of_memory", "Cannot allocate %zu bytes.", bytes);
    /* Older releases make no buffer with a dimension of 0. They ignore an output's shape, and need no empty input. */
    for (unsigned i = 0; !is_input && i < type.layout.rank; i++) type.layout.dims[i] += !type.layout.dims[i];
    int status = litert.CreateTensorBufferFromHostMemory(&type, memory, bytes, free, &buffer);
    if (!is_input) litert_check(status, "bad_shape", "CreateTensorBufferFromHostMemory");
    return status ? NULL : buffer;
}

static void make_buffer(Sides *sides, Side *side, size_t index, const Layout *layout) {
    Tensor tensor = shaped(side->tensors[index], layout);
    TensorType type = {side->types[index].element, *layout};
    size_t slot = side->slots[index], number = sides->signature_number, *room = &side->rooms[slot];
    size_t bytes = tensor_bytes(&tensor);
    void **buffer = &side->buffers[slot], *compiled = sides->compiled, *needs;
    bool spare = side == &sides->outputs && sides->free.by_data && index < MOST_FREE_OUTPUTS && sides->free.each[index];
    if (spare && *buffer && *room >= bytes) return;
    if (*buffer) litert.DestroyTensorBuffer(*buffer);
    if (spare || !tensor_elements(&tensor)) {
        *room = bytes + (spare ? SPARE_BYTES : ALIGNMENT);
        *buffer = own_buffer(type, *room, side == &sides->inputs);
        return;
    }
    if (side == &sides->inputs)
        CALL("bad_shape", GetCompiledModelInputBufferRequirements, compiled, number, slot, &needs);
    else CALL("bad_shape", GetCompiledModelOutputBufferRequirements, compiled, number, slot, &needs);
    CALL("bad_shape", CreateManagedTensorBufferFromRequirements, sides->environment, &type, needs, buffer);
    CALL("bad_shape", GetTensorBufferPackedSize, *buffer, room);
    if (*room < bytes)
        fail("bad_shape", "LiteRT made a buffer of %zu bytes for '%s', which is too small.", *room, tensor.name);
    if (sides->on_gpu && side == &sides->outputs) gpu_mark_unwritten(*buffer, &tensor);
}

static void read_layouts(Sides *sides, bool reallocate) {
    CALL("bad_shape", GetCompiledModelOutputTensorLayouts, sides->compiled, sides->signature_number,
         sides->outputs.count, sides->layouts, reallocate);
}

void sides_resize(Sides *sides, const Tensor *inputs) {
    Side *side = &sides->inputs;
    for (size_t i = 0; i < side->count; i++) {
        bool same = tensor_same_shape(&side->tensors[i], &inputs[i]);
        if (same && side->buffers[side->slots[i]]) continue;
        Layout given = {.rank = (unsigned)inputs[i].rank};
        for (int axis = 0; axis < inputs[i].rank; axis++) given.dims[axis] = (int32_t)inputs[i].dims[axis];
        if (!same && litert.CompiledModelResizeInputTensor(sides->compiled, sides->signature_number, side->slots[i],
                                                           given.dims, given.rank))
            fail("bad_shape", "LiteRT cannot resize the input '%s' from %s to %s%s.", side->tensors[i].name,
                 tensor_shape_text(&side->tensors[i]).text, tensor_shape_text(&inputs[i]).text,
                 tensor_elements(&inputs[i]) ? "" : ", which is empty");
        sides->resized |= !same;
        side->tensors[i] = shaped(side->tensors[i], &given);
        make_buffer(sides, side, i, &given);
    }
    read_layouts(sides, true);
    for (size_t i = 0; i < sides->outputs.count; i++)
        make_buffer(sides, &sides->outputs, i, &sides->layouts[sides->outputs.slots[i]]);
}

static void open_input(Sides *sides, size_t index, const Tensor *input) {
    void *tensor = NULL;
    if (!input->name || !*input->name) CALL("bad_shape", GetSubgraphInput, sides->graph, index, &tensor);
    find_slot(sides, &sides->inputs, index, tensor, tensor ? name_of(tensor) : input->name);
    Tensor *held = &sides->inputs.tensors[index];
    if (held->dtype != input->dtype)
        fail("bad_shape", "The input '%s' is %s, and was given %s.", held->name, dtype_name(held->dtype),
             dtype_name(input->dtype));
    *held = shaped(*held, &sides->inputs.types[index].layout);
}

void sides_open(Sides *sides, const Tensor *inputs, size_t count) {
    size_t input_count, output_count;
    CALL("bad_model", GetNumSignatureInputs, sides->signature, &input_count);
    CALL("bad_model", GetNumSignatureOutputs, sides->signature, &output_count);
    if (count != input_count) fail("bad_shape", "The model has %zu inputs, and was given %zu.", input_count, count);
    make_side(&sides->inputs, input_count);
    make_side(&sides->outputs, output_count);
    sides->layouts = allocate(output_count * sizeof(Layout));
    sides->capacities = allocate(output_count * sizeof(size_t));
    for (size_t i = 0; i < input_count; i++) open_input(sides, i, &inputs[i]);
    for (size_t i = 0; i < output_count; i++) {
        void *tensor;
        CALL("bad_model", GetSubgraphOutput, sides->graph, i, &tensor);
        find_slot(sides, &sides->outputs, i, tensor, name_of(tensor));
    }
    sides_resize(sides, inputs);
}

void sides_upload(Sides *sides, size_t index, const void *data) {
    void *buffer = sides->inputs.buffers[sides->inputs.slots[index]], *mapped;
    size_t bytes = tensor_bytes(&sides->inputs.tensors[index]);
    if (!bytes) return;
    CALL("crash", LockTensorBuffer, buffer, &mapped, FOR_WRITING);
    memcpy(mapped, data, bytes);
    CALL("crash", UnlockTensorBuffer, buffer);
}

void sides_download(Sides *sides) {
    Side *side = &sides->outputs;
    if (sides->free.any) read_layouts(sides, false); /* the run may have changed them */
    for (size_t i = 0; i < side->count; i++) {
        size_t slot = side->slots[i];
        Tensor *output = &side->tensors[i];
        void *mapped;
        *output = shaped(*output, &sides->layouts[slot]);
        if (output->dtype == DTYPE_COUNT) continue;
        if (tensor_bytes(output) > side->rooms[slot])
            fail("bad_shape", "The output '%s' outgrew its buffer of %zu bytes.", output->name, side->rooms[slot]);
        CALL("crash", LockTensorBuffer, side->buffers[slot], &mapped, FOR_READING);
        tensor_keep(output, &sides->capacities[i], mapped);
        CALL("crash", UnlockTensorBuffer, side->buffers[slot]);
        if (sides->on_gpu && !sides->has_run) gpu_check_written(output);
    }
    sides->has_run = true;
}

static void close_side(Side *side) {
    for (size_t i = 0; i < side->count; i++) {
        if (side->buffers[i]) litert.DestroyTensorBuffer(side->buffers[i]);
        free(side->tensors[i].data);
    }
    void *blocks[] = {side->buffers, side->rooms, side->slots, side->types, side->tensors};
    for (size_t i = 0; i < COUNT(blocks); i++) free(blocks[i]);
}

void sides_close(Sides *sides) {
    close_side(&sides->inputs);
    close_side(&sides->outputs);
    free(sides->layouts);
    free(sides->capacities);
}
