// Turns a block's text into columns: `count_lines` tells the host how much room they need, `find_lines`
// finds where the lines start, `parse_lines` reads their fields, and `find_extents` finds each
// column's extremes.
//
// These kernels take only regular lines. Anything else declines the block by setting counts[block]
// to 1, and the host then reads that block again and says what is wrong with it.

// This mirrors `syntax` in src/engine/opencl/batch/syntax.rs. The rule for each field follows it, and then
// the numbers that mark a missing value.
typedef struct {
    uint delimiter, point, line_end, fields, missing_count;
} Syntax;

#define ANY_BLANK 256
#define NUMBER_FIELD 0
#define TEXT_FIELD 1
#define EMPTY_FIELD 2
#define DATE_FIELD 3
#define WORD_FIELD 4
#define UNUSED_NUMBER_FIELD 5

#define SYNTAX(block) ((__global const Syntax *)(LISTS + (block).syntax_at))

// A bit for each of the four bytes of `word` that equals `byte`.
uint equal_bytes(uint word, uint byte) {
    uint differs = word ^ (byte * 0x01010101U);
    uint zero_bytes = ~(((differs & 0x7f7f7f7fU) + 0x7f7f7f7fU) | differs | 0x7f7f7f7fU);
    return (zero_bytes >> 7) * 0x10204080U >> 28;
}

// A bit for each line end among the 16 bytes of `piece` that lie from `start` to before `end`.
uint line_ends(__global const uchar *input, uint piece, uint start, uint end, uint line_end) {
    uint4 words = ((__global const uint4 *)input)[piece];
    uint bits = equal_bytes(words.x, line_end) | equal_bytes(words.y, line_end) << 4
              | equal_bytes(words.z, line_end) << 8 | equal_bytes(words.w, line_end) << 12;
    uint at = 16 * piece;
    return bits & (~0U << sub_sat(start, at)) & ~(~0U << min(end - at, 16U));
}

// Counts the rows of each text, which is given by its start, its end and its line end. The text stops
// short of its last row's line end. A work-group takes a text.
__kernel void count_lines(__global const uchar *input, __global const uint *texts,
                          __global uint *rows) {
    __local uint found[LARGEST_GROUP];
    uint item = get_local_id(0), items = get_local_size(0), count = 0;
    uint3 text = vload3(get_group_id(0), texts);
    for (uint piece = text.x / 16 + item; piece < (text.y + 15) / 16; piece += items) {
        count += popcount(line_ends(input, piece, text.x, text.y, text.z));
    }
    found[item] = count;
    barrier(CLK_LOCAL_MEM_FENCE);

    if (item == 0) {
        for (uint other = 1; other < items; other++) count += found[other];
        rows[get_group_id(0)] = count + 1;
    }
}

// Writes where each line starts, and where one more would. A work-group takes a block, and each of
// its work-items a stretch of the text.
__kernel void find_lines(BUFFERS) {
    __local uint found[LARGEST_GROUP];
    uint item = get_local_id(0), items = get_local_size(0);
    Block block = BLOCKS[get_group_id(0)];
    uint start = block.text_at, end = start + block.text_length;
    uint line_end = SYNTAX(block)->line_end;
    uint pieces = block.text_length ? (end + 15) / 16 - start / 16 : 0;
    uint share = (pieces + items - 1) / items;
    uint first = start / 16 + min(item * share, pieces);
    uint last = start / 16 + min((item + 1) * share, pieces);

    uint count = 0;
    for (uint piece = first; piece < last; piece++) {
        count += popcount(line_ends(input, piece, start, end, line_end));
    }
    found[item] = count;
    barrier(CLK_LOCAL_MEM_FENCE);

    uint line = block.lines_at + 1;
    for (uint other = 0; count && other < item; other++) line += found[other];
    for (uint piece = first; piece < last; piece++) {
        for (uint bits = line_ends(input, piece, start, end, line_end); bits; bits &= bits - 1) {
            lines[line++] = 16 * piece + 32 - clz(bits & -bits);
        }
    }
    if (item > 0) return;

    if (block.text_length) {
        lines[block.lines_at] = start;
        lines[block.lines_at + block.rows] = end + 1;
    }
    counts[get_group_id(0)] = 0;
}

bool is_blank(uchar byte) { return byte == ' ' || byte == '\t'; }

bool is_missing(__global const uchar *text, uint length) {
    if (length == 2) return text[0] == 'N' && text[1] == 'A';
    return length == 0 || (length == 3 && (text[0] == 'N' || text[0] == 'n') && text[1] == 'a'
                           && text[2] == text[0]);
}

// Whether a field of text can be passed over: it suits its rule, and can open neither a comment
// nor a quote.
bool is_inert(__global const uchar *text, uint length, uint rule) {
    if (length == 0) return true;
    if (length > LONGEST_NUMBER) return false;
    bool is_word = (uint)(text[0] | 0x20) - 'a' < 26;
    if (is_word ? rule == DATE_FIELD : rule == WORD_FIELD || (uint)text[0] - '0' >= 10) {
        return false;
    }
    for (uint at = 0; at < length; at++) {
        if (text[at] < ' ' || text[at] > '~' || text[at] == '"') return false;
    }
    return true;
}

// Reads one line into values[column * rows]. False if it is not regular.
bool read_line(__global const uchar *text, uint at, uint end, __global const Syntax *listed,
               __global const ulong *powers, __global real *values, uint rows) {
    Syntax syntax = *listed;
    __global const uint *rules = (__global const uint *)(listed + 1);
    bool by_blanks = syntax.delimiter == ANY_BLANK;
    if (at < end && text[end - 1] == '\r') end--;
    uint column = 0, numbers = 0;
    for (uint field = 0; field < syntax.fields; field++) {
        if (!by_blanks && field > 0 && at++ == end) return false;
        while (at < end && is_blank(text[at]) && text[at] != syntax.delimiter) at++;
        uint start = at;
        while (at < end && (by_blanks ? !is_blank(text[at]) : text[at] != syntax.delimiter)) at++;
        uint stop = at;
        while (stop > start && is_blank(text[stop - 1])) stop--;
        if (by_blanks && start == stop) return false;

        if (rules[field] == NUMBER_FIELD || rules[field] == UNUSED_NUMBER_FIELD) {
            real value = NAN;
            if (!read_number(text, start, stop, syntax.point, powers, &value)
                && (numbers == 0 || !is_missing(text + start, stop - start))) return false;
            numbers++;
            if (rules[field] == UNUSED_NUMBER_FIELD) continue;
            for (uint index = 0; index < syntax.missing_count; index++) {
                if (value == listed_real(rules + syntax.fields, index)) value = NAN;
            }
            values[column++ * rows] = value;
        } else if (rules[field] == EMPTY_FIELD) {
            if (start != stop) return false;
        } else if (!is_inert(text + start, stop - start, rules[field])) {
            return false;
        }
    }
    while (by_blanks && at < end && is_blank(text[at])) at++;
    return at == end;
}

// Reads every line of every block of text. `items_each` work-items share a block's lines.
__kernel void parse_lines(BUFFERS) {
    uint items = HEADER->items_each;
    uint index = get_global_id(0) / items;
    if (index >= HEADER->block_count) return;
    Block block = BLOCKS[index];
    if (block.text_length == 0) return;
    __global const uint *starts = lines + block.lines_at;
    __global real *values = work + HEADER->parsed_at + block.values_at;
    for (uint row = get_global_id(0) % items; row < block.rows; row += items) {
        if (!read_line(input, starts[row], starts[row + 1] - 1, SYNTAX(block), powers,
                       values + row, block.rows)) {
            atomic_or(counts + index, 1U);
        }
    }
}

// The least two distinct values, given those of two sets.
real2 least_two(real2 a, real2 b) {
    real least = fmin(a.x, b.x);
    return (real2)(least, fmin(a.x > least ? a.x : a.y, b.x > least ? b.x : b.y));
}

// Finds each parsed column's extremes, for the warning about sentinels, and reports whether
// its block was declined, by a NaN in the place of the least. A work-group takes a column.
__kernel void find_extents(BUFFERS) {
    __local real2 lows[LARGEST_GROUP], highs[LARGEST_GROUP];
    uint item = get_local_id(0), items = get_local_size(0);
    __global const uint *column = tables + HEADER->columns_at + 2 * get_group_id(0);
    bool declined = counts[column[0]];
    uint rows = declined ? 0 : BLOCKS[column[0]].rows;
    __global const real *values = work + HEADER->parsed_at + column[1];

    real2 low = INFINITY, high = INFINITY;
    for (uint row = item; row < rows; row += items) {
        real value = values[row];
        if (isnan(value)) continue;
        low = least_two(low, (real2)(value, (real)INFINITY));
        high = least_two(high, (real2)(-value, (real)INFINITY));
    }
    lows[item] = low;
    highs[item] = high;
    barrier(CLK_LOCAL_MEM_FENCE);

    if (item == 0) {
        for (uint other = 1; other < items; other++) {
            low = least_two(low, lows[other]);
            high = least_two(high, highs[other]);
        }
        __global real *extent = work + HEADER->extents_at + 4 * get_group_id(0);
        extent[0] = declined ? NAN : low.x;
        extent[1] = low.y;
        extent[2] = high.x;
        extent[3] = high.y;
    }
}
