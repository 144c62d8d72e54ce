// Writes seeded files of numbers. A part's bytes depend on the seed and its index alone, so
// they are the same for any number of threads.
//
//     generate files|joined NAME SEED PARTS ROWS COLUMNS VALUES FORMAT SEPARATOR LINE_END HEADER
//
// `files` writes a file per part, named INDEX-NAME; `joined` writes all parts into the file NAME.
// VALUES is `uniform`, in (-1000, 1000), or `sines`. FORMAT is printf's for a double, or `shortest`.
#include "common.h"

#include <math.h>

enum { LONGEST_FIELD = 64, SINES = 3 };

static const char *name, *format, *separator, *line_end, *header;
static long seed, parts, rows, columns;
static int sines, shortest;
static int decimals = -1; // The N of a plain "%.Nf", which needs no printf.

static enum { WRITE_FILES, MEASURE_PARTS, WRITE_JOINED } step;
static atomic_long next_part;
static off_t *offsets;
static int joined;

// SplitMix64 (Steele, Lea and Flood).
static uint64_t next_random(uint64_t *state) {
    uint64_t bits = *state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

// Uniform in (-1, 1).
static double uniform(uint64_t *state) {
    return ((next_random(state) >> 12) + 0.5) * 0x1p-51 - 1;
}

// Three sines, each half as strong as the last, under noise.
static double vibration(const double *steps, long row, uint64_t *state) {
    double value = 0.2 * uniform(state);
    for (int i = 0; i < SINES; i++)
        value += sin(steps[i] * row) / (1 << i);
    return value;
}

static char *put_fixed(char *out, double value) {
    static const double scales[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9};
    uint64_t units = (uint64_t)(fabs(value) * scales[decimals] + 0.5);
    char digits[24];
    int count = 0;
    *out = '-';
    out += value < 0 && units > 0;
    for (; units > 0 || count <= decimals; units /= 10)
        digits[count++] = '0' + units % 10;
    while (count > 0) {
        if (count == decimals)
            *out++ = '.';
        *out++ = digits[--count];
    }
    return out;
}

static char *put_number(char *out, double value) {
    if (decimals >= 0)
        return put_fixed(out, value);
    if (!shortest)
        return out + snprintf(out, LONGEST_FIELD, format, value);
    // %g drops trailing zeros, so 15 digits cover every shorter form.
    for (int digits = 15;; digits++) {
        int length = snprintf(out, LONGEST_FIELD, "%.*g", digits, value);
        if (strtod(out, NULL) == value)
            return out + length;
    }
}

static char *put_text(char *out, const char *text) {
    while (*text)
        *out++ = *text++;
    return out;
}

static size_t fill(char *text, long part) {
    uint64_t state = (uint64_t)seed << 32 | part;
    state = next_random(&state);
    double steps[columns][SINES];
    for (long i = 0; sines && i < columns * SINES; i++)
        steps[i / SINES][i % SINES] = 1.5 + 1.4 * uniform(&state);

    char *out = put_text(text, header);
    for (long row = 0; row < rows; row++) {
        for (long column = 0; column < columns; column++) {
            double value = sines ? vibration(steps[column], row, &state) : 1000 * uniform(&state);
            out = put_text(put_number(out, value), column + 1 < columns ? separator : line_end);
        }
    }
    return out - text;
}

static int create(const char *path) {
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL, 0666);
    require(file >= 0, path);
    return file;
}

static void write_at(int file, const char *text, size_t length, off_t offset) {
    for (size_t done = 0; done < length;) {
        ssize_t written = pwrite(file, text + done, length - done, offset + done);
        require(written > 0, name);
        done += written;
    }
}

static void *work(void *unused) {
    size_t field = LONGEST_FIELD + strlen(separator) + strlen(line_end);
    char *text = malloc(strlen(header) + rows * columns * field);
    require(text != NULL, "malloc");
    for (long part; (part = next_part++) < parts;) {
        size_t length = fill(text, part);
        if (step == MEASURE_PARTS) {
            offsets[part + 1] = length;
        } else if (step == WRITE_JOINED) {
            write_at(joined, text, length, offsets[part]);
        } else {
            char path[256];
            snprintf(path, sizeof path, "%06ld-%s", part, name);
            int file = create(path);
            write_at(file, text, length, 0);
            require(close(file) == 0, path);
        }
    }
    free(text);
    return unused;
}

static void run(int which) {
    step = which;
    next_part = 0;
    on_every_core(work);
}

int main(int count, char **args) {
    if (count != 12) {
        fputs("generate: see the top of generate.c for its arguments\n", stderr);
        return 2;
    }
    name = args[2];
    seed = atol(args[3]), parts = atol(args[4]), rows = atol(args[5]), columns = atol(args[6]);
    sines = strcmp(args[7], "sines") == 0;
    format = args[8], separator = args[9], line_end = args[10], header = args[11];
    shortest = strcmp(format, "shortest") == 0;
    if (strlen(format) == 4 && format[1] == '.' && format[3] == 'f')
        decimals = format[2] - '0';

    if (strcmp(args[1], "files") == 0) {
        run(WRITE_FILES);
        return 0;
    }
    require((offsets = calloc(parts + 1, sizeof *offsets)) != NULL, "calloc");
    run(MEASURE_PARTS);
    for (long part = 0; part < parts; part++)
        offsets[part + 1] += offsets[part];
    joined = create(name);
    run(WRITE_JOINED);
    require(close(joined) == 0, name);
    return 0;
}
