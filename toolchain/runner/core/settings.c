#include "settings.h"

#include "engine.h"
#include "support.h"

enum { MAX_THREADS = 1024 };
#define MAX_DURATION_S (7 * 24 * 3600.0)

static const char USAGE[] = "Give --model FILE or --pipeline FOLDER. The runner's README.md lists the rest.";
static const char *const PRECISIONS[] = {"fp32", "fp16", NULL};
static const char *const POWER_MODES[] = {"high", "low", "full", "no-bind", "rand-high", "rand-low", NULL};

typedef struct {
    char **next, **end;
    const char *flag;
} Words;

static const char *take(Words *words) {
    if (words->next == words->end) fail("usage", "%s lacks a value.", words->flag);
    return *words->next++;
}

/* Read the digits at `*text`, and move it past them. */
static bool digits(const char **text, int64_t highest, int64_t *number) {
    const char *start = *text;
    for (*number = 0; **text >= '0' && **text <= '9'; ++*text)
        if ((*number = *number * 10 + (**text - '0')) > highest) return false;
    return *text != start;
}

int64_t whole_number(const char *name, const char *text, int64_t lowest, int64_t highest) {
    const char *at = text;
    int64_t number;
    if (!digits(&at, highest, &number) || *at || number < lowest)
        fail("usage", "%s is '%s', not a whole number from %lld to %lld.", name, text, (long long)lowest,
             (long long)highest);
    return number;
}

static double real_number(const char *name, const char *text, double lowest, double highest) {
    char *end;
    double number = strtod(text, &end);
    if (*end || !(number >= lowest && number <= highest))
        fail("usage", "%s is '%s', not a number from %g to %g.", name, text, lowest, highest);
    return number;
}

static size_t number_list(const char *name, const char *text, int64_t highest, int64_t *numbers, size_t limit) {
    size_t count = 0;
    for (const char *at = text; *at; count++) {
        if (count == limit || (count && *at++ != ',') || !digits(&at, highest, &numbers[count]))
            fail("usage", "%s has '%s', not a comma list of at most %zu numbers up to %lld.", name, text, limit,
                 (long long)highest);
    }
    return count;
}

const char *option_under(const Option *option, const char *prefix) {
    size_t length = strlen(prefix);
    return strncmp(option->key, prefix, length) == 0 ? option->key + length : NULL;
}

int option_choice(const Option *option, const char *const *choices) {
    for (int i = 0; choices[i]; i++)
        if (strcmp(option->value, choices[i]) == 0) return i;
    fail("usage", "%s cannot be '%s'.", option->key, option->value);
}

static int choice(Words *words, const char *const *choices) {
    return option_choice(&(Option){words->flag, take(words)}, choices);
}

static const Backend *declared_backend(const char *name) {
    char known[256] = "";
    for (const Backend *backend = engine.backends; backend->name; backend++) {
        if (strcmp(backend->name, name) == 0) return backend;
        size_t used = strlen(known);
        snprintf(known + used, sizeof known - used, "%s%s", used ? ", " : "", backend->name);
    }
    fail("usage", "The %s engine has no backend '%s'. Choose from: %s.", engine.name, name, known);
}

static void add_input(Words *words, Settings *settings) {
    if (settings->input_count == MAX_INPUTS) fail("usage", "There are more than %d inputs.", MAX_INPUTS);
    Tensor *input = &settings->inputs[settings->input_count];
    input->name = take(words);
    const char *dtype = take(words);
    input->dtype = dtype_named(dtype);
    if (input->dtype == DTYPE_COUNT) fail("usage", "The input '%s' cannot have the type '%s'.", input->name, dtype);
    input->rank = (int)number_list(words->flag, take(words), INT32_MAX, input->dims, MAX_RANK);
    settings->input_files[settings->input_count++] = take(words);
}

/* Until the last argument is read, input_count is of all the sets. */
static void end_set(Settings *settings, size_t *set_size) {
    if (!settings->set_count++) *set_size = settings->input_count;
    if (settings->input_count != settings->set_count * *set_size || (settings->set_count > 1 && !*set_size))
        fail("usage", "Give every input before and after each --next-inputs.");
    const Tensor *first = settings->inputs, *last = first + settings->input_count - *set_size;
    for (size_t i = 0; i < *set_size; i++)
        if (strcmp(first[i].name, last[i].name) != 0 || first[i].dtype != last[i].dtype)
            fail("usage", "After --next-inputs, give the same names and types in the same order.");
}

static void add_carry(Words *words, Settings *settings) {
    Carry carry;
    carry.output = (size_t)whole_number(words->flag, take(words), 0, INT32_MAX);
    carry.input = (size_t)whole_number(words->flag, take(words), 0, MAX_INPUTS - 1);
    for (size_t i = 0; i < settings->carry_count; i++)
        if (settings->carries[i].input == carry.input) fail("usage", "--carry feeds input %zu twice.", carry.input);
    settings->carries[settings->carry_count++] = carry;
}

static void check_together(const Settings *settings) {
    bool changes = settings->set_count > 1 || settings->carry_count;
    for (size_t i = 0; i < settings->carry_count; i++)
        if (settings->carries[i].input >= settings->input_count)
            fail("usage", "--carry feeds input %zu, which was not given.", settings->carries[i].input);
    if (!settings->model && (changes || settings->samples || settings->signature))
        fail("usage", "--next-inputs, --carry, --samples and --signature need --model.");
    if (settings->samples && (changes || settings->profile || !settings->input_count))
        fail("usage", "--samples needs an --input for each input, and no --next-inputs, --carry or --profile.");
    if (settings->signature && !engine.has_signatures) fail("usage", "The %s engine has no signatures.", engine.name);
}

static void add_option(Words *words, Settings *settings) {
    if (settings->option_count == MAX_OPTIONS) fail("usage", "There are more than %d options.", MAX_OPTIONS);
    Option *option = &settings->options[settings->option_count++];
    option->key = take(words);
    option->value = take(words);
}

static void set_cores(Words *words, Settings *settings) {
    int64_t cores[MAX_CORES];
    settings->core_count = number_list(words->flag, take(words), MAX_CORES - 1, cores, MAX_CORES);
    for (size_t i = 0; i < settings->core_count; i++) settings->cores[i] = (int)cores[i];
}

void parse_settings(int argc, char **argv, Settings *settings) {
    *settings = (Settings){.threads = 1, .power_mode = NO_BIND, .warmup = 10, .repeats = 20};
    settings->backend = &engine.backends[0];
    int fp16 = -1;
    size_t set_size = 0;
    for (Words words = {argv + 1, argv + argc, NULL}; words.next < words.end;) {
        const char *flag = words.flag = *words.next++;
#define IS(name) (strcmp(flag, name) == 0)
        if (IS("--model")) settings->model = take(&words);
        else if (IS("--generate")) settings->model = take(&words), settings->generates = true;
        else if (IS("--pipeline")) settings->pipeline = take(&words);
        else if (IS("--library")) settings->library = take(&words);
        else if (IS("--backend")) settings->backend = declared_backend(take(&words));
        else if (IS("--precision")) fp16 = choice(&words, PRECISIONS);
        else if (IS("--threads")) settings->threads = (int)whole_number(flag, take(&words), 1, MAX_THREADS);
        else if (IS("--power-mode")) settings->power_mode = choice(&words, POWER_MODES);
        else if (IS("--cores")) set_cores(&words, settings);
        else if (IS("--warmup")) settings->warmup = whole_number(flag, take(&words), 0, MAX_ROUNDS);
        else if (IS("--repeats")) settings->repeats = whole_number(flag, take(&words), 1, MAX_ROUNDS);
        else if (IS("--duration")) settings->duration_s = real_number(flag, take(&words), 1e-6, MAX_DURATION_S);
        else if (IS("--rate")) settings->rate_hz = real_number(flag, take(&words), 1e-3, 1e6);
        else if (IS("--kernel-cache")) settings->kernel_cache = take(&words);
        else if (IS("--save-outputs")) settings->save_outputs = true;
        else if (IS("--profile")) settings->profile = true;
        else if (IS("--input")) add_input(&words, settings);
        else if (IS("--next-inputs")) end_set(settings, &set_size);
        else if (IS("--carry")) add_carry(&words, settings);
        else if (IS("--samples")) settings->samples = take(&words);
        else if (IS("--signature")) settings->signature = take(&words);
        else if (IS("--prompt")) settings->prompt = take(&words);
        else if (IS("--prompt-tokens")) settings->prompt_tokens = whole_number(flag, take(&words), 1, INT32_MAX);
        else if (IS("--new-tokens")) settings->new_tokens = whole_number(flag, take(&words), 1, MAX_NEW_TOKENS);
        else if (IS("--context")) settings->context = whole_number(flag, take(&words), 1, INT32_MAX);
        else if (IS("--logits")) settings->logits = (size_t)whole_number(flag, take(&words), 0, INT32_MAX);
        else if (IS("--follow"))
            settings->follow_count = number_list(flag, take(&words), INT32_MAX, settings->follow, MAX_NEW_TOKENS);
        else if (IS("--option")) add_option(&words, settings);
        else fail("usage", "'%s' is not an argument of the runner. %s", flag, USAGE);
    }
    end_set(settings, &set_size);
    settings->input_count = set_size;
    check_together(settings);
    settings->fp16 = fp16 < 0 ? settings->backend->fp16 : fp16;
    const char *warmup_s = getenv("DROIDBENCH_WARMUP_S");
    if (warmup_s) settings->warmup_s = real_number("DROIDBENCH_WARMUP_S", warmup_s, 0, 60);
    if (!settings->model == !settings->pipeline) fail("usage", "%s", USAGE);
}

const char *power_mode_name(int mode) { return mode >= 0 && mode < (int)COUNT(POWER_MODES) ? POWER_MODES[mode] : NULL; }
