#include "table/identifiers.h"

#include "base/error.h"
#include "base/sizes.h"
#include "table/cell.h"
#include "table/sort.h"
#include "table/words.h"

#include <math.h>
#include <string.h>

#define DIGITS "0123456789"

static bool ends_in(const char *text, const char *end) {
    const size_t length = strlen(text), size = strlen(end);
    return length >= size && percl_same_letters(text + length - size, end);
}

/* "id", "user_id" and "PassengerId", but not "acid" or "GRID". */
static bool is_named_id(const char *name) {
    const size_t length = strlen(name);
    return ends_in(name, "id") &&
           (length == 2 || strchr("_ .-", name[length - 3]) ||
            (name[length - 2] == 'I' && name[length - 3] >= 'a' && name[length - 3] <= 'z'));
}

static bool is_named_row(const char *name) {
    static const char *const names[] = {"index", "unnamed: 0", "idx",        "no",       "no.", "#",
                                        "row",   "rownames",   "row_number", "rownumber"};
    bool found = false;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        found |= percl_same_letters(name, names[i]);
    }
    return found;
}

/* What pandas calls the index of a CSV file that it has read and saved again. */
static bool is_reread_index(const char *name) {
    return percl_same_letters(name, "unnamed: 0") || strncmp(name, "Unnamed: 0.", 11) == 0;
}

/* The column must also be named as one that does, since the values 1, 2, 3 could be a real feature.
 * The surer the name, the less is asked of the values. */
percl_status percl_sheet_guess_row_numbers(percl_sheet *sheet, size_t column, percl_error *error) {
    enum { MANY_ROWS = 20 };
    percl_field *field = &sheet->fields[column];
    const char *name = sheet->schema.names.items[column];
    /* An index may repeat, where tables were joined end to end. */
    const bool old = sheet->schema.old_guesses;
    const bool index = !old && (field->unnamed_first || is_reread_index(name));
    const bool reset_index = percl_same_letters(name, "index") || strcmp(name, "level_0") == 0;
    const bool in_any_order = is_named_id(name) || field->unnamed_first || (reset_index && !old);
    /* A name such as "USERID" could be a word such as "ACID", so its values must count up by one.
     */
    const bool counts = !in_any_order && ends_in(name, "id") && sheet->rows > MANY_ROWS;
    if (sheet->rows < 3 || !(index || in_any_order || counts || is_named_row(name))) {
        return PERCL_OK;
    }
    float *values = percl_allocate(2 * sheet->rows, sizeof *values);
    if (!values) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    bool fits = true;
    for (size_t row = 0; fits && row < sheet->rows; row++) {
        values[row] = *percl_sheet_cell(sheet, row, column);
        fits = values[row] == floorf(values[row]);
    }
    if (fits && in_any_order) {
        percl_sort_floats(values, values + sheet->rows, sheet->rows);
    }
    for (size_t row = 1; fits && !index && row < sheet->rows; row++) {
        /* From 2^24 on, float32 rounds neighbouring integers to one value, so allow repeats. */
        fits = counts ? values[row] == values[row - 1] + 1
                      : values[row] > values[row - 1] || (in_any_order && values[row] >= 0x1p24F);
    }
    free(values);
    field->reason = fits ? "it looks like an identifier" : NULL;
    return PERCL_OK;
}

bool percl_is_named_version(const char *name) {
    static const char *const words[] = {"version", "ver", "release", "firmware", "build", NULL};
    return percl_name_has_word(name, words) &&
           !percl_name_has_word(name, (const char *const[]){"date", NULL});
}

/* What a column's name says that it holds. That lets a weaker likeness count. */
typedef struct {
    bool phones, addresses, versions;
} name_hints;

static name_hints hints_of(const char *name) {
    static const char *const phones[] = {"phone",   "phones",   "telephone", "phonenumber",
                                         "phoneno", "tel",      "telefon",   "telefono",
                                         "mobile",  "cell",     "cellphone", "fax",
                                         "msisdn",  "whatsapp", NULL};
    static const char *const addresses[] = {"address",   "addr",      "street", "adresse",
                                            "anschrift", "direccion", NULL};
    return (name_hints){percl_name_has_word(name, phones), percl_name_has_word(name, addresses),
                        percl_is_named_version(name)};
}

/* Also within other text, as in "Ann <ann@example.org>". */
static bool has_email(const char *text) {
    const char *at = strchr(text, '@');
    const size_t host = at ? strcspn(at + 1, ". @") : 0;
    return host > 0 && at > text && at[-1] != ' ' && at[1 + host] == '.' &&
           (unsigned)((at[2 + host] | 32) - 'a') < 26;
}

/* The runs of digits in a text, up to the first character that no phone number has. */
typedef struct {
    size_t groups, digits, longest;
    const char *end;
} digit_groups;

static digit_groups count_groups(const char *text) {
    digit_groups found = {.end = text + strspn(text, DIGITS "+()-./ ")};
    for (const char *at = text; (at += strcspn(at, DIGITS)) < found.end; found.groups++) {
        const size_t length = strspn(at, DIGITS);
        found.digits += length;
        found.longest = percl_max(found.longest, length);
        at += length;
    }
    return found;
}

/* A band such as 10000-20000 and a date have groups of digits too, and are not taken for one. */
static bool is_phone(const char *text, name_hints hints) {
    const digit_groups found = count_groups(text);
    const bool extension = (*found.end | 32) == 'x' || strncmp(found.end, "ext", 3) == 0;
    double value = 0;
    percl_date date;
    if ((*found.end && !extension) || found.digits < 7 || found.digits > 15 ||
        (strchr(text, '.') && found.groups < 3) ||
        (found.groups > 1 && percl_parse_date(text, &date))) {
        return false;
    }
    const bool grouped = found.groups >= 3 && !percl_cell_number(text, ',', &value);
    const bool trunk = text[0] == '0' && text[1] != '-' && text[1] != ' ' && found.digits <= 11;
    return hints.phones || (found.digits >= 9 && !hints.versions &&
                            (*text == '+' || *text == '(' || trunk || grouped));
}

static bool is_ip_address(const char *text) {
    const digit_groups found = count_groups(text);
    if (found.groups == 4 && found.longest <= 3 && !text[strspn(text, DIGITS ".")]) {
        return true;
    }
    /* IPv6, or a network card's own address. */
    size_t colons = 0;
    for (const char *at = text; *at; at++) {
        colons += *at == ':';
    }
    return (colons >= 5 || (strstr(text, "::") && strlen(text) > 6)) &&
           !text[strspn(text, DIGITS "abcdefABCDEF:")];
}

/* A house's number and a street, as in "12 Mill Lane". */
static bool is_street_address(const char *text, name_hints hints) {
    static const char *const streets[] = {
        "street",    "st",   "avenue", "ave", "road",    "rd",  "lane",    "ln",  "drive", "dr",
        "boulevard", "blvd", "court",  "ct",  "terrace", "rue", "strasse", "apt", "suite", NULL};
    const char *first_space = strchr(text, ' ');
    if (!first_space || !strpbrk(text, DIGITS)) {
        return false;
    }
    /* A street has a name, so a word lies between the number and "Street". "4 wheel drive" is in
     * lower case. */
    const char *second_space = strchr(first_space + 1, ' ');
    const bool usual = strspn(text, DIGITS) > 0 && second_space && first_space[1] < 'a' &&
                       percl_name_has_word(second_space, streets);
    return usual || (hints.addresses && strlen(text) >= 8);
}

static bool is_contact(const char *text, name_hints hints) {
    return has_email(text) || is_phone(text, hints) || (!hints.versions && is_ip_address(text)) ||
           is_street_address(text, hints);
}

static const char *const CONTACTS = "it looks like addresses or phone numbers";

/* A phone number without spaces is read as a number. Its name shows it, or a + or 0 in front. */
static void guess_phones_among_numbers(percl_sheet *sheet, size_t column, name_hints hints) {
    percl_field *field = &sheet->fields[column];
    size_t cells = 0, long_enough = 0, spelt_so = 0;
    for (size_t row = 0; hints.phones && row < sheet->rows; row++) {
        const float value = *percl_sheet_cell(sheet, row, column);
        cells += isnan(value) ? 0U : 1U;
        long_enough += value >= 1e6F && value == floorf(value);
    }
    for (size_t i = 0; i < field->spelling_count; i++) {
        spelt_so += is_phone(field->spellings[i].text, (name_hints){0});
    }
    const size_t known = field->spellings_lost ? field->spelling_count : sheet->rows;
    if (10 * long_enough > 9 * cells || 2 * spelt_so > known) {
        field->reason = CONTACTS;
    }
}

/* Makes missing values of the words that `moved` sends nowhere, and renumbers the rest. */
static percl_status drop_words(percl_sheet *sheet, size_t column, size_t *moved,
                               percl_error *error) {
    percl_field *field = &sheet->fields[column];
    percl_names kept = {0};
    for (size_t i = 0; i < field->words.count; i++) {
        if (moved[i] != PERCL_NOWHERE &&
            (moved[i] = percl_names_add(&kept, field->words.items[i])) == PERCL_NOWHERE) {
            percl_names_clear(&kept);
            return PERCL_OUT_OF_MEMORY(error);
        }
    }
    percl_sheet_replace_words(sheet, column, moved);
    field->first_word = moved[field->first_word] == PERCL_NOWHERE ? 0 : moved[field->first_word];
    field->other_word = moved[field->other_word] == PERCL_NOWHERE ? 0 : moved[field->other_word];
    percl_names_clear(&field->words);
    field->words = kept;
    return PERCL_OK;
}

/* A name has no shape to know it by, so only its column's name can tell. */
static bool is_named_for_people(const char *name) {
    static const char *const alone[] = {"surname",  "forename", "firstname", "lastname",
                                        "fullname", "username", NULL};
    static const char *const whose[] = {"first",   "last",     "full",    "middle",
                                        "given",   "maiden",   "user",    "person",
                                        "patient", "employee", "student", NULL};
    return percl_name_has_word(name, alone) ||
           (percl_name_has_word(name, (const char *const[]){"name", NULL}) &&
            percl_name_has_word(name, whose));
}

percl_status percl_sheet_guess_contacts(percl_sheet *sheet, size_t column, percl_error *error) {
    percl_field *field = &sheet->fields[column];
    const char *name = sheet->schema.names.items[column];
    const name_hints hints = hints_of(name);
    if (sheet->schema.old_guesses) {
        return PERCL_OK;
    }
    if (!field->text) {
        guess_phones_among_numbers(sheet, column, hints);
        return PERCL_OK;
    }
    if (is_named_for_people(name)) {
        field->reason = "it looks like people's names";
        return PERCL_OK;
    }
    size_t *moved = percl_allocate(field->words.count, sizeof *moved), contacts = 0;
    if (!moved) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    for (size_t i = 0; i < field->words.count; i++) {
        if (is_contact(field->words.items[i], hints)) {
            moved[i] = PERCL_NOWHERE;
            contacts++;
        }
    }
    percl_status status = PERCL_OK;
    if (2 * contacts > field->words.count) {
        field->reason = CONTACTS;
    } else if (contacts > 0) {
        status = drop_words(sheet, column, moved, error);
    }
    free(moved);
    PERCL_TRY(status);
    return contacts == 0 || field->reason
               ? PERCL_OK
               : percl_sheet_notice(
                     sheet, error,
                     "in \"%s\", %zu %s read as missing, for looking like an address or "
                     "a phone number (--categorical keeps such values)",
                     percl_quote(name).text, contacts, contacts == 1 ? "value is" : "values are");
}
