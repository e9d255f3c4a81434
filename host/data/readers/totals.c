#include "data/readers/totals.h"

#include "base/sizes.h"
#include "data/table/cell.h"

#include <string.h>

enum { LEAST_ROWS = 8 /* that must be seen before numbers alone show a total */ };

static const char *const sums[] = {"total",  "totals",         "subtotal", "sum",       "summe",
                                   "gesamt", "gesamtergebnis", "ergebnis", "insgesamt", "totale",
                                   "totaal", "somme",          "suma",     NULL};

/* The first filled cell if it starts as a word does, and otherwise "". */
static const char *label_of(const percl_record *row) {
    const char *text = percl_record_cell(row, row->lead);
    return (unsigned char)*text >= 'A' ? text : "";
}

static bool has_new_label(const percl_totals *totals, const percl_record *row) {
    return !*label_of(row) || !percl_shape_knows(totals->shape, row->lead, label_of(row));
}

/* "Total", "Grand Total", "East Total", "Total (n = 100)". */
static bool says_total(const char *label) {
    const char *last = strrchr(label, ' ');
    return percl_is_listed(label, strcspn(label, " :"), sums) ||
           (last && percl_is_listed(last + 1, strcspn(last + 1, ":"), sums));
}

static bool read_amount(const percl_sheet *sheet, const char *text, double *value) {
    char unit[PERCL_UNIT_SIZE];
    return percl_cell_number(text, sheet->notation.mark, value) ||
           percl_cell_quantity(text, sheet->notation.mark, value, unit);
}

/* Whether at least `least` of the row's numbers, and most of them, are the sums of their columns:
 * over all rows, or over those of this part. Shown values may be rounded. */
static bool adds_up(const percl_totals *totals, const percl_record *row, size_t least) {
    const percl_sheet *sheet = totals->sheet;
    size_t right = 0, wrong = 0;
    for (size_t i = 0; percl_shape_fits(totals->shape, row) && i < sheet->width; i++) {
        const double all = sheet->fields[i].sum, part = all - totals->earlier_sums[i];
        double value = 0;
        if (all != 0 && read_amount(sheet, percl_record_cell(row, i), &value)) {
            const bool same = fmin(fabs(value - all), fabs(value - part)) < 1e-3 * fabs(value);
            *(same ? &right : &wrong) += 1;
        }
    }
    return right >= least && right >= wrong;
}

/* Statistical offices put the totals first. Most of their numbers are over twice those below. */
static bool towers_over_next_rows(const percl_sheet *sheet, const percl_record *row) {
    percl_source view = percl_source_view(row->records->source);
    percl_records ahead;
    percl_records_open(&ahead, &view, row->records->separator);
    size_t rows = 0, smaller = 0, others = 0;
    for (; rows < LEAST_ROWS && percl_records_next(&ahead, NULL) == PERCL_OK && ahead.count > 0;
         rows++) {
        for (size_t i = 0; i < percl_min(ahead.count, sheet->width); i++) {
            double own = 0, below = 0;
            if (read_amount(sheet, percl_record_cell(row, i), &own) &&
                read_amount(sheet, percl_records_cell(&ahead, i), &below)) {
                *(2 * below < own ? &smaller : &others) += 1;
            }
        }
    }
    percl_records_close(&ahead);
    return rows == LEAST_ROWS && smaller > 2 * others;
}

bool percl_is_total(const percl_totals *totals, const percl_record *row, bool under_header) {
    return *label_of(row) && says_total(label_of(row)) && has_new_label(totals, row) &&
           ((totals->rows >= 2 && adds_up(totals, row, 1)) ||
            (under_header && towers_over_next_rows(totals->sheet, row)));
}

bool percl_is_summary(const percl_totals *totals, const percl_record *row) {
    static const char *const others[] = {"grand total",
                                         "total général",
                                         "total general",
                                         "overall",
                                         "average",
                                         "mean",
                                         "mittelwert",
                                         "moyenne",
                                         "durchschnitt",
                                         "avg",
                                         "median",
                                         "minimum",
                                         "maximum",
                                         "std",
                                         "std. dev.",
                                         "stdev",
                                         "standard deviation",
                                         "variance",
                                         NULL};
    static const char *const short_ones[] = {"min", "max", "count", "sd", NULL};
    const size_t column = percl_min(row->lead, totals->sheet->width - 1);
    const bool numeric = totals->shape->columns[column].numeric,
               enough = totals->rows >= LEAST_ROWS;
    /* Short labels could be names, so their column must be one where a new word is rare. */
    const percl_field *field = &totals->sheet->fields[column];
    const bool settled = enough && (!field->text || 4 * field->texts.words.count <= totals->rows);
    const char *label = label_of(row);
    size_t length = *label ? strcspn(label, ":(") : 0;
    length -= length > 0 && label[length - 1] == ' ';
    if (length > 0 &&
        (percl_is_listed(label, length, sums) || percl_is_listed(label, length, others) ||
         (settled && percl_is_listed(label, length, short_ones)) ||
         (numeric && says_total(label)))) {
        return has_new_label(totals, row);
    }
    /* Sums take time to check, so a row with another label is checked only near the file's end. */
    return enough && percl_source_ready(row->records->source) < 4096 &&
           has_new_label(totals, row) &&
           adds_up(totals, row,
                   row->lead > 0 && percl_shape_match(totals->shape, row).texts == 0 ? 1 : 2);
}

/* The sheet sums numbers. It holds an amount as a word, unless its column is known to be numbers.
 */
void percl_totals_add(percl_totals *totals, const percl_record *row) {
    percl_sheet *sheet = totals->sheet;
    for (size_t i = 0; totals->shape->amounts && i < sheet->width; i++) {
        double value = 0;
        char unit[PERCL_UNIT_SIZE];
        if (totals->shape->columns[i].numeric &&
            (sheet->fields[i].text || !sheet->fields[i].fixed) &&
            percl_cell_quantity(percl_record_cell(row, i), sheet->notation.mark, &value, unit)) {
            sheet->fields[i].sum += value;
        }
    }
    totals->rows++;
}

void percl_totals_end_part(percl_totals *totals) {
    for (size_t i = 0; i < totals->sheet->width; i++) {
        totals->earlier_sums[i] = totals->sheet->fields[i].sum;
    }
}
