// The twin of src/fit/solver.rs, which says what each part is for. The two take the same correctly
// rounded steps in the same order. The host defines the constants, the endings, COUNT, which is the
// number of parameters, and STATE, the address space that has room for a Solver.

#define PLACE(i, j) ((i) * ((i) + 1) / 2 + (j))
#define SUMS PLACE(COUNT + 1, 0)
#define GRADIENT(i) s->sums[PLACE(COUNT, i)]
#define RSS GRADIENT(COUNT)
#define RUNNING 0
#define EACH(i) for (int i = 0; i < COUNT; i++)

// It has only doubles, so that the host knows its size.
typedef struct {
    double sums[SUMS], trial_sums[SUMS], factor[SUMS];
    double values[COUNT], trial[COUNT], scales[COUNT], is_held[COUNT], inverse_pivots[COUNT];
    double step[COUNT], work[COUNT], low[COUNT], high[COUNT];
    double rows, iterations, max_iterations;
    double radius, damping, length, descent, predicted, last_predicted;
} Solver;

double dot_of_first(STATE const double *a, STATE const double *b, int count) {
    double sum = 0.0;
    for (int i = 0; i < count; i++) sum += a[i] * b[i];
    return sum;
}

double scaled_length(STATE const Solver *s, STATE const double *vector) {
    double sum = 0.0;
    EACH(i) {
        double value = vector[i] * s->scales[i];
        sum += value * value;
    }
    return sqrt(sum);
}

double size(STATE const Solver *s) {
    return scaled_length(s, s->values) + sqrt(RSS);
}

bool factorise_with(STATE Solver *s, double ridge) {
    EACH(i) {
        for (int j = 0; j < i; j++) {
            double rest = s->sums[PLACE(i, j)] - dot_of_first(s->factor + PLACE(j, 0), s->work, j);
            s->work[j] = rest;
            s->factor[PLACE(i, j)] = rest * s->inverse_pivots[j];
        }
        double damped = s->sums[PLACE(i, i)] + s->damping * s->scales[i] * s->scales[i];
        double diagonal = damped * (1.0 + ridge);
        double pivot = diagonal - dot_of_first(s->factor + PLACE(i, 0), s->work, i);
        if (s->is_held[i] != 0.0 || damped < LEAST_DIAGONAL || !(diagonal <= DBL_MAX)) {
            s->inverse_pivots[i] = 0.0;
        } else if (pivot > LEAST_PIVOT * diagonal) {
            s->inverse_pivots[i] = 1.0 / pivot;
        } else {
            return false;
        }
    }
    return true;
}

bool factorise(STATE Solver *s) {
    double ridge = 0.0;
    while (!factorise_with(s, ridge)) ridge = 16.0 * ridge + 4.0 * LEAST_PIVOT;
    return ridge == 0.0;
}

double eliminate(STATE Solver *s) {
    double form = 0.0;
    EACH(i) {
        double rest = s->work[i] - dot_of_first(s->factor + PLACE(i, 0), s->work, i);
        s->work[i] = rest;
        form += rest * (rest * s->inverse_pivots[i]);
    }
    return form;
}

double solve(STATE Solver *s) {
    factorise(s);
    EACH(i) s->work[i] = -GRADIENT(i);
    double gain = eliminate(s);
    EACH(i) s->step[i] = s->work[i] * s->inverse_pivots[i];
    for (int i = COUNT - 1; i > 0; i--) {
        double known = s->step[i];
        for (int j = 0; j < i; j++) s->step[j] -= s->factor[PLACE(i, j)] * known;
    }
    s->length = scaled_length(s, s->step);
    return gain;
}

void damp(STATE Solver *s) {
    for (int rounds_left = (int)DAMPING_ROUNDS - 1; rounds_left >= 0; rounds_left--) {
        if (s->length <= OVERSHOOT * s->radius) break;
        double steepness = 0.0;
        EACH(i) {
            s->work[i] = s->scales[i] * (s->scales[i] * s->step[i] / s->length);
            double slope = GRADIENT(i) / s->scales[i];
            steepness += slope * slope;
        }
        double newton = s->damping + (s->length - s->radius) / s->radius / eliminate(s);
        double enough = sqrt(steepness) / s->radius;
        s->damping = rounds_left == 0 ? enough
            : s->damping < newton && newton < enough ? newton
            : s->damping < 1e-3 * enough ? 1e-3 * enough : enough;
        solve(s);
    }
}

bool is_blocked(STATE const Solver *s, int i, double direction) {
    return (direction < 0.0 && s->values[i] <= s->low[i])
        || (direction > 0.0 && s->values[i] >= s->high[i]);
}

bool hold_blocked(STATE Solver *s) {
    bool has_held = false;
    EACH(i) {
        if (s->is_held[i] == 0.0 && is_blocked(s, i, s->step[i])) {
            s->is_held[i] = 1.0;
            has_held = true;
        }
    }
    return has_held;
}

void set_trial(STATE Solver *s) {
    double descent = 0.0, curvature = 0.0;
    EACH(i) {
        double value = s->values[i] + s->step[i];
        s->trial[i] = value < s->low[i] ? s->low[i] : value > s->high[i] ? s->high[i] : value;
        s->step[i] = s->trial[i] - s->values[i];
        double across = dot_of_first(s->sums + PLACE(i, 0), s->step, i);
        descent -= GRADIENT(i) * s->step[i];
        curvature += s->step[i] * (2.0 * across + s->sums[PLACE(i, i)] * s->step[i]);
    }
    s->last_predicted = s->predicted;
    s->predicted = 2.0 * descent - curvature;
    s->descent = descent;
}

int propose(STATE Solver *s) {
    double reach = 0.0;
    EACH(i) {
        double slope = sqrt(s->sums[PLACE(i, i)]);
        s->scales[i] = fmax(s->scales[i], slope);
        s->is_held[i] = is_blocked(s, i, -GRADIENT(i)) ? 1.0 : 0.0;
        double effect = RESOLUTION * slope * s->values[i];
        reach += effect * effect;
    }
    s->damping = 0.0;
    double left_to_gain = solve(s), negligible = TOLERANCE * RSS / s->rows + reach;
    if (left_to_gain <= negligible) return Converged;
    if (s->radius <= RESOLUTION * size(s)) {
        return left_to_gain <= LENIENCE * negligible ? Converged : Stalled;
    }
    if (s->iterations == s->max_iterations) return OutOfIterations;
    for (damp(s); hold_blocked(s); damp(s)) {
        s->damping = 0.0;
        solve(s);
    }
    set_trial(s);
    s->iterations += 1.0;
    return RUNNING;
}

void accept(STATE Solver *s) {
    EACH(i) s->values[i] = s->trial[i];
    for (int i = 0; i < SUMS; i++) s->sums[i] = s->trial_sums[i];
}

void judge(STATE Solver *s, bool is_finite) {
    double rss = RSS, trial_rss = s->trial_sums[SUMS - 1];
    double gain = rss - trial_rss, predicted = s->predicted, noise = NOISE * rss;
    bool is_closing_in = s->damping == 0.0 && predicted < s->last_predicted && predicted <= noise
        && fabs(gain) <= noise;
    double ratio = !(is_finite && predicted > 0.0) ? -1.0 : is_closing_in ? 1.0 : gain / predicted;
    if (ratio <= 0.25) {
        double share = gain >= 0.0 ? 0.5 : s->descent / (2.0 * s->descent - gain);
        bool is_sound = is_finite && share >= 0.1 && share <= 0.5 && trial_rss < 100.0 * rss;
        s->radius = fmin(s->radius, s->length) * (is_sound ? share : 0.1);
    } else if (s->damping == 0.0 || ratio >= 0.75) {
        s->radius = 2.0 * s->length;
    }
    if (ratio >= LEAST_GAIN) accept(s);
}

// `limits` has the most iterations, and then both bounds of each parameter.
void begin(STATE Solver *s, ulong rows, __global const double *solution,
           __global const double *limits) {
    EACH(i) {
        s->trial[i] = solution[VALUES + i];
        s->low[i] = limits[1 + 2 * i];
        s->high[i] = limits[2 + 2 * i];
    }
    s->max_iterations = limits[0];
    s->rows = (double)rows;
    s->iterations = 0.0;
    s->predicted = INFINITY;
}

int advance(STATE Solver *s) {
    bool is_finite = true;
    for (int i = 0; i < SUMS; i++) is_finite &= fabs(s->trial_sums[i]) <= DBL_MAX;
    if (s->iterations > 0.0) {
        judge(s, is_finite);
    } else if (is_finite) {
        accept(s);
        EACH(i) {
            double slope = sqrt(s->sums[PLACE(i, i)]);
            s->scales[i] = slope > 0.0 ? slope : 1.0;
        }
        s->radius = FIRST_RADIUS * size(s);
    } else {
        return NotFinite;
    }
    return propose(s);
}

bool find_errors(STATE Solver *s, __global double *errors) {
    EACH(i) s->is_held[i] = 0.0;
    s->damping = 0.0;
    if (!factorise(s)) return false;
    double spare_rows = s->rows - COUNT;
    double variance = spare_rows > 0.0 ? RSS / spare_rows : MISSING;
    EACH(i) {
        EACH(j) s->work[j] = j == i ? 1.0 : 0.0;
        double inverse = eliminate(s);
        if (!(s->inverse_pivots[i] > 0.0 && inverse * s->sums[PLACE(i, i)] < MOST_INFLATION)) {
            return false;
        }
        errors[i] = sqrt(inverse * variance);
    }
    return true;
}

void finish(STATE Solver *s, int ending, __global double *solution) {
    __global double *values = solution + VALUES, *errors = values + COUNT;
    bool has_values = ending != NotFinite;
    solution[2] = has_values ? RSS : MISSING;
    EACH(i) values[i] = has_values ? s->values[i] : MISSING;
    if (!has_values || !find_errors(s, errors)) {
        EACH(i) errors[i] = MISSING;
        if (has_values && ending != OutOfIterations) ending = Singular;
    }
    solution[0] = ending;
    solution[1] = s->iterations;
}
