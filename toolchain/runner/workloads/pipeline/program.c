/* Read pipeline.txt, and refuse whatever the host would not have written. */
#include "program.h"

#include "core/support.h"

enum { MAX_PROGRAM_BYTES = 32 << 20, MAX_NUMBERS = 1 + 2 * MAX_OPERANDS };

static const char FIRST_LINE[] = "droidbench-pipeline 1";

/* A letter for each number: r a tensor that is written, t one that is read, m a model, d a decoder, s an image's
 * side, k a count of things kept, o a count of operands, p anything positive or zero, and n anything.
 * The last letter also stands for any further numbers. */
static const struct {
    const char *word;
    const char *kinds;
    int fewest, most, texts;
} GRAMMAR[WORD_COUNT] = {
    [WORD_DATA] = {"data", "rp", 1, 1 + MAX_RANK, 2},
    [WORD_MODEL] = {"model", "mo", 2, 2, 1},
    [WORD_INPUT] = {"input", "mp", 1, 1 + MAX_RANK, 2},
    [WORD_DECODER] = {"decoder", "dpknnrrt", 10, 11, 0},
    [WORD_OUTPUT] = {"output", "t", 1, 1, 1},
    [WORD_BEGIN] = {"begin", "", 0, 0, 2},
    [WORD_END] = {"end", "", 0, 0, 0},
    [WORD_COPY] = {"copy", "rt", 2, 2, 0},
    [WORD_RESIZE] = {"resize", "rtss", 4, 4, 0},
    [WORD_CROP] = {"crop", "rtsspp", 6, 6, 0},
    [WORD_NORMALIZE] = {"normalize", "rtn", 4, 2 + 2 * MAX_CHANNELS, 0},
    [WORD_CHW] = {"chw", "rt", 2, 2, 0},
    [WORD_STACK] = {"stack", "rt", 2, 1 + MAX_OPERANDS, 0},
    [WORD_RUN] = {"run", "mt", 3, MAX_NUMBERS, 0},
    [WORD_TOPK] = {"topk", "rrtk", 4, 4, 0},
    [WORD_CTC] = {"ctc", "rrtn", 4, 4, 0},
    [WORD_DECODE] = {"decode", "d", 1, 1, 0},
    [WORD_UPLOAD] = {"upload", "d", 1, 1, 0},
    [WORD_KERNEL] = {"kernel", "d", 1, 1, 0},
    [WORD_DOWNLOAD] = {"download", "d", 1, 1, 0},
};

typedef struct {
    Program *program;
    int32_t *free_numbers;
    int number; /* of the line */
    int level;
    int models, decoders, outputs;
    int inputs_of[MAX_MODELS], outputs_of[MAX_MODELS];
    bool on_opencl[MAX_DECODERS];
} Reader;

static void require(const Reader *reader, bool holds, const char *otherwise) {
    if (!holds) fail("usage", "pipeline.txt, line %d: %s", reader->number, otherwise);
}

/* End the text at the first `separator`, and return what follows it, or NULL. */
static char *split(char *text, char separator) {
    for (; *text; text++) {
        if (*text == separator) {
            *text = 0;
            return text + 1;
        }
    }
    return NULL;
}

static int32_t read_number(const Reader *reader, const char *text, char kind) {
    int64_t value = 0, sign = *text == '-' ? -1 : 1;
    text += sign < 0;
    require(reader, *text, "a number is missing");
    for (; *text; text++) {
        require(reader, *text >= '0' && *text <= '9' && value <= INT32_MAX, "that is not a 32-bit whole number");
        value = value * 10 + (*text - '0');
    }
    value *= sign;
    int64_t lowest = kind == 'n' ? INT32_MIN : kind == 's' || kind == 'k' || kind == 'o';
    int64_t highest = kind == 'r' || kind == 't' ? MAX_TENSORS - 1
                      : kind == 'm'              ? MAX_MODELS - 1
                      : kind == 'd'              ? MAX_DECODERS - 1
                      : kind == 's'              ? MAX_SIDE
                      : kind == 'k'              ? MAX_KEPT
                      : kind == 'o'              ? MAX_OPERANDS
                                                 : INT32_MAX;
    require(reader, value >= lowest && value <= highest, "a number is out of range");
    return (int32_t)value;
}

static char kind_of(const Line *line, int position) {
    const char *kinds = GRAMMAR[line->word].kinds;
    int last = (int)strlen(kinds) - 1;
    return kinds[position < last ? position : last];
}

static void read_line(Reader *reader, char *text, Line *line) {
    char *texts = split(text, '\t'), *numbers = split(text, ' ');
    while (line->word < WORD_COUNT && strcmp(GRAMMAR[line->word].word, text)) line->word++;
    require(reader, line->word < WORD_COUNT, "the word is unknown");

    line->numbers = reader->free_numbers;
    for (char *next; numbers; numbers = next) {
        next = split(numbers, ' ');
        require(reader, line->count < GRAMMAR[line->word].most, "there are too many numbers");
        *reader->free_numbers++ = read_number(reader, numbers, kind_of(line, line->count++));
    }
    require(reader, line->count >= GRAMMAR[line->word].fewest, "there are too few numbers");

    for (int i = 0; i < GRAMMAR[line->word].texts; i++) {
        require(reader, texts, "a text is missing");
        line->texts[i] = texts;
        texts = split(texts, '\t');
    }
    require(reader, !texts, "there are too many texts");
}

/* A step that grew its result would otherwise free what it is reading. */
static void check_results_apart(const Reader *reader, const Line *line) {
    int first_output = line->word == WORD_RUN ? 1 + reader->inputs_of[line->numbers[0]] : line->count;
    for (int i = 0; i < line->count; i++) {
        if (kind_of(line, i) != 'r' && i < first_output) continue;
        for (int j = 0; j < line->count; j++) {
            bool tensor = kind_of(line, j) == 'r' || kind_of(line, j) == 't';
            require(reader, i == j || !tensor || line->numbers[i] != line->numbers[j], "a result is also an operand");
        }
    }
}

static void check_file_name(const Reader *reader, const char *name) {
    require(reader, *name && *name != '/' && !strstr(name, ".."), "a file lies outside the folder");
}

static void check_line(Reader *reader, const Line *line) {
    Program *program = reader->program;
    int first = line->count ? line->numbers[0] : 0;
    if (line->word < WORD_BEGIN) {
        require(reader, program->first_instruction++ == program->line_count, "a declaration follows an instruction");
    } else {
        require(reader, reader->level > 0 || line->word == WORD_BEGIN, "an instruction lies outside every stage");
    }
    switch (line->word) {
    case WORD_DATA:
        require(reader, dtype_named(line->texts[0]) != DTYPE_COUNT, "the type is unknown");
        check_file_name(reader, line->texts[1]);
        break;
    case WORD_MODEL:
        require(reader, first == reader->models++, "the models are out of order");
        reader->outputs_of[first] = line->numbers[1];
        check_file_name(reader, line->texts[0]);
        break;
    case WORD_INPUT:
        require(reader, first == reader->models - 1, "an input does not follow its model");
        require(reader, reader->inputs_of[first]++ < MAX_OPERANDS, "a model has too many inputs");
        require(reader, dtype_named(line->texts[0]) != DTYPE_COUNT, "the type is unknown");
        break;
    case WORD_DECODER:
        require(reader, first == reader->decoders++, "the decoders are out of order");
        reader->on_opencl[first] = line->numbers[1];
        break;
    case WORD_OUTPUT:
        require(reader, reader->outputs++ < MAX_OPERANDS, "there are too many outputs");
        break;
    case WORD_BEGIN:
        require(reader, reader->level++ < MAX_LEVELS, "the stages are nested too deep");
        program->stage_count++;
        break;
    case WORD_END:
        reader->level--;
        break;
    case WORD_RUN:
        require(reader, first < reader->models, "the model is not declared");
        require(reader, line->count == 1 + reader->inputs_of[first] + reader->outputs_of[first],
                "the model has another number of inputs or outputs");
        break;
    case WORD_DECODE:
    case WORD_UPLOAD:
    case WORD_KERNEL:
    case WORD_DOWNLOAD:
        require(reader, first < reader->decoders, "the decoder is not declared");
        require(reader, reader->on_opencl[first] == (line->word != WORD_DECODE), "the decoder is for another backend");
        break;
    default:
        break;
    }
    check_results_apart(reader, line);
}

void program_read(const char *path, Program *program) {
    size_t size = 0, lines = 0, spaces = 0;
    *program = (Program){.text = read_file(path, MAX_PROGRAM_BYTES, "usage", &size)};
    Reader reader = {.program = program, .number = 1};
    for (size_t i = 0; i < size; i++) {
        require(&reader, program->text[i], "this is not a text file");
        lines += program->text[i] == '\n';
        spaces += program->text[i] == ' ';
    }
    require(&reader, lines <= MAX_LINES, "the file has too many lines");
    program->lines = allocate((lines + 1) * sizeof(Line));
    program->numbers = reader.free_numbers = allocate((spaces + 1) * sizeof(int32_t));

    char *text = split(program->text, '\n');
    require(&reader, text && !strcmp(program->text, FIRST_LINE), "this is not a pipeline of this runner's version");
    for (char *next; *text; text = next) {
        reader.number++;
        next = split(text, '\n');
        require(&reader, next, "the file is cut short");
        read_line(&reader, text, &program->lines[program->line_count]);
        check_line(&reader, &program->lines[program->line_count]);
        program->line_count++;
    }
    require(&reader, program->stage_count && !reader.level, "the file is cut short");
}

void program_free(Program *program) {
    free(program->lines);
    free(program->numbers);
    free(program->text);
}
