/* The end of an exported C header's code, which follows the tables that serve/export/c_header.c
 * writes. It takes one row through the same steps as the library: encoding, each member's forward
 * pass, and the head. */

/* Copies the sections of an encoded row whose bits are not set in the view. */
static inline void percl_take_view(unsigned view, const float *row, float *to) {
    for (size_t section = 0; section < PERCL_SECTION_COUNT; section++) {
        for (size_t i = 0; i < percl_section_widths[section] && !(view >> section & 1); i++) {
            *to++ = row[i];
        }
        row += percl_section_widths[section];
    }
}

/* Writes the outputs for an encoded row. Returns a classifier's class, and otherwise 0. The scratch
 * memory starts with room for a member's view. */
static inline long percl_predict_inputs(const float *inputs, float *scratch,
                                        percl_output *outputs) {
    float z[PERCL_MEMBERS][PERCL_NETWORK_OUTPUTS];
    for (size_t member = 0; member < PERCL_MEMBERS; member++) {
        percl_host_pass pass = percl_passes[member];
        pass.inputs = inputs;
        if (pass.input_pitch < PERCL_INPUTS) {
            percl_take_view(percl_views[member], inputs, scratch);
            pass.inputs = scratch;
        }
        pass.scratch = scratch + PERCL_VIEWED;
        pass.outputs = z[member];
        run_operations(&pass);
    }
    double mean[PERCL_NETWORK_OUTPUTS], spare[PERCL_NETWORK_OUTPUTS];
    percl_prediction prediction = {percl_model_head,      PERCL_MEMBERS, (const float *)z,
                                   PERCL_NETWORK_OUTPUTS, mean,          spare,
                                   PERCL_WEIGHTS};
    percl_prediction_average(&prediction);
    const bool has_scores = percl_head_scores(&prediction.head) > 0;
    for (size_t j = 0; j < PERCL_OUTPUTS; j++) {
        outputs[j] =
            (percl_output)(has_scores ? percl_prediction_score(&prediction, percl_targets, j)
                                      : percl_prediction_answer(&prediction, percl_targets, j));
    }
    return percl_head_has_classes(&prediction.head) ? (long)percl_prediction_class(&prediction) : 0;
}

/* Gives NaN for a number that means a missing value. */
static inline double percl_unless_marker(double x) {
    for (int i = 0; i < PERCL_MARKER_COUNT; i++) {
        x = x == percl_markers[i] ? (double)NAN : x;
    }
    return x;
}

static inline long percl_predict_numbers(const percl_number *features, percl_output *outputs) {
    float values[2 * PERCL_WIDEST] = {0};
    for (size_t f = 0; f < PERCL_FEATURES; f++) {
        percl_encode_value(&percl_features[f], percl_unless_marker((double)features[f]), values);
    }
    return percl_predict_inputs(values, values + PERCL_INPUTS, outputs);
}

static inline long percl_refuse_row(percl_output *outputs) {
    for (size_t j = 0; j < PERCL_OUTPUTS; j++) {
        outputs[j] = (percl_output)NAN;
    }
    return -1;
}

/* The only column that has no features is the exposure. */
static inline long percl_predict_columns(const double *numbers, const char *const *texts,
                                         percl_output *outputs) {
    float values[2 * PERCL_WIDEST] = {0};
    double exposure = 1;
    for (size_t c = 0; c < PERCL_COLUMNS; c++) {
        const percl_column_rules *column = &percl_columns[c];
        double x[PERCL_MOST_PARTS];
        *x = numbers && !(column->read_text && texts[c]) ? percl_unless_marker(numbers[c])
                                                         : (double)NAN;
        if (column->read_text && !column->read_text(column, texts[c], x)) {
            return percl_refuse_row(outputs);
        }
        for (size_t f = 0; f < column->feature_count; f++) {
            percl_encode_value(&percl_features[column->first_feature + f], x[f], values);
        }
        exposure = column->feature_count > 0 || isnan(*x) ? exposure : *x;
    }
    for (int t = 0; t < PERCL_TABLE_COUNT; t++) {
        percl_encode_table(&percl_tables[t], percl_features, values);
    }
    const long found = percl_predict_inputs(values, values + PERCL_INPUTS, outputs);
    for (size_t j = 0; j < PERCL_OUTPUTS; j++) {
        outputs[j] = (percl_output)percl_expose((double)outputs[j], exposure);
    }
    return exposure < 0 ? percl_refuse_row(outputs) : found;
}
