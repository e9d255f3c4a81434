/* Addresses, phone numbers and names. A model would carry them to whoever gets its file. */
#include "base/sizes.h"
#include "base/text.h"
#include "data/sheet/columns.h"

#include <string.h>

#define DIGITS "0123456789"
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* A column with fewer different values than this is more likely a list of options, such as
 * "4 Wheel Drive", than one of homes or people. */
enum { MANY_PEOPLE = 10 };

bool percl_is_named_version(const char *name) {
    return percl_name_has_word(name, WORDS("version", "ver", "release", "firmware", "build")) &&
           !percl_name_has_word(name, WORDS("date"));
}

/* What a column's name says that it holds. With such a hint, its cells need to look less like that.
 * The name's last words decide: "home phone" and "phone no." hold phone numbers, and "phone price"
 * does not. */
typedef struct {
    bool emails, phones, addresses, names, versions;
} name_hints;

static name_hints hints_of(const char *name) {
    percl_word last = {""}, before = {""};
    const char *rest = name;
    for (percl_word word; percl_take_word(&rest, &word); last = word) {
        before = last;
    }
    const bool number = percl_name_has_word(last.text, WORDS("number", "no", "nr", "num"));
    const bool line = percl_name_has_word(last.text, WORDS("line"));
    const char *head = number || line ? before.text : last.text;
    const bool whose =
        percl_name_has_word(before.text, WORDS("first", "last", "full", "middle", "given", "maiden",
                                               "user", "person", "patient", "employee", "student",
                                               "customer", "client", "member", "passenger"));
    return (name_hints){
        .emails = percl_name_has_word(head, WORDS("email", "mail", "address", "contact")),
        .phones = percl_name_has_word(head, WORDS("phone", "phones", "telephone", "phonenumber",
                                                  "phoneno", "tel", "telefon", "telefono", "mobile",
                                                  "cell", "cellphone", "fax", "msisdn", "whatsapp",
                                                  "contact")),
        .addresses = percl_name_has_word(
            head, WORDS("address", "addr", "street", "adresse", "anschrift", "direccion")),
        .names = percl_name_has_word(last.text, WORDS("surname", "forename", "firstname",
                                                      "lastname", "fullname", "username")) ||
                 (whose && strcmp(last.text, "name") == 0),
        .versions = percl_is_named_version(name)};
}

/* Also within other text, as in "Ann <ann@example.org>". */
static bool has_email(const char *text, name_hints hints) {
    const char *at = strchr(text, '@');
    if (!at || at == text || at[-1] == ' ' || !at[1] || at[1] == ' ') {
        return false;
    }
    const char *end = at + strcspn(at, " >");
    while (end > at && *end != '.') {
        end--;
    }
    return hints.emails || (end > at + 1 && (unsigned char)end[1] >= 'A');
}

/* The runs of digits in a text. */
typedef struct {
    size_t groups, digits, shortest, longest;
} digit_groups;

static digit_groups count_groups(const char *text, size_t size) {
    digit_groups found = {.shortest = SIZE_MAX};
    for (const char *at = text; (at += strcspn(at, DIGITS)) < text + size; found.groups++) {
        const size_t length = strspn(at, DIGITS);
        found.digits += length;
        found.shortest = percl_min(found.shortest, length);
        found.longest = percl_max(found.longest, length);
        at += length;
    }
    return found;
}

/* Bands such as "10 000 - 20 000", dates and versions have groups of digits too. */
static bool is_phone(const char *text, name_hints hints) {
    const size_t length = strspn(text, DIGITS "+()-./ ");
    const digit_groups found = count_groups(text, hints.phones ? strlen(text) : length);
    percl_date date;
    double value = 0;
    if (found.digits < 7 || (found.groups > 1 && percl_parse_date(text, &date))) {
        return false;
    }
    if (hints.phones) {
        return true;
    }
    const bool extension = (text[length] | 32) == 'x' || percl_starts_with(text + length, "ext");
    if ((text[length] && !extension) || found.digits < 10 || found.digits > 15 ||
        strstr(text, " - ") || (strchr(text, '.') && (found.groups < 3 || found.shortest < 2))) {
        return false;
    }
    const bool national = text[0] == '0' && text[1] > '0' && text[1] <= '9' &&
                          (found.groups > 1 || found.digits <= 11);
    const bool grouped = found.groups >= 3 && *text != '0' && !percl_cell_number(text, ',', &value);
    return *text == '+' || *text == '(' || national || grouped;
}

/* An IP address, perhaps with a port, or a network card's own. */
static bool is_network_address(const char *text) {
    const size_t length = strspn(text, DIGITS ".");
    const digit_groups found = count_groups(text, length);
    if (found.groups == 4 && found.longest <= 3 && (!text[length] || text[length] == ':')) {
        return true;
    }
    size_t colons = 0, dashes = 0;
    for (const char *at = text; *at; at++) {
        colons += *at == ':';
        dashes += *at == '-';
    }
    const bool card = dashes == 5 && strlen(text) == 17;
    return (card || colons >= 5 || (strstr(text, "::") && strlen(text) > 6)) &&
           !text[strspn(text, DIGITS "abcdefABCDEF:-")];
}

/* A house's number and a street, as in "12 Mill Lane" and "Hauptstraße 12". */
static bool is_street_address(const char *text, name_hints hints) {
    const char *space = strchr(text, ' ');
    if (!space || !strpbrk(text, DIGITS)) {
        return false;
    }
    const bool street =
        strchr(space + 1, ' ') &&
        percl_name_has_word(text, WORDS("street", "st", "avenue", "ave", "road", "rd", "lane", "ln",
                                        "drive", "dr", "boulevard", "blvd", "court", "ct",
                                        "terrace", "way", "place", "close", "rue", "calle", "rua"));
    return street || strstr(text, "straße") || strstr(text, "strasse") ||
           (hints.addresses && strlen(text) >= 8);
}

/* E-mail addresses and phone numbers are distinctive enough to recognise one among other words. */
static bool is_sure_contact(const char *text, name_hints hints) {
    return has_email(text, hints) || (!hints.versions && is_phone(text, hints));
}

/* A phone number without spaces is read as a number. A column of them is recognised by its name
 * together with their similar lengths, or by the + or 0 that they start with. */
static bool holds_phones_as_numbers(const percl_sheet *sheet, size_t column, name_hints hints) {
    const percl_field *field = &sheet->fields[column];
    const percl_texts *texts = &field->texts;
    size_t cells = 0, spelt_so = 0, lengths[16] = {0};
    for (size_t row = 0; hints.phones && row < sheet->rows; row++) {
        const float value = (float)percl_sheet_number(sheet, row, column);
        cells += isnan(value) ? 0U : 1U;
        lengths[value >= 1 && value < 1e15F && value == floorf(value) ? (size_t)log10f(value)
                                                                      : 0]++;
    }
    for (size_t digits = 7; digits <= 15; digits++) {
        if (10 * (lengths[digits - 1] + lengths[digits]) > 9 * cells) {
            return true;
        }
    }
    for (size_t i = 0; i < texts->words.count; i++) {
        spelt_so += is_phone(texts->words.items[i], (name_hints){0}) ? texts->uses[i].rows : 0;
    }
    return 2 * spelt_so > (field->spellings_lost ? texts->number_cells : sheet->rows);
}

static bool holds_contacts_as_words(const percl_names *words, name_hints hints) {
    size_t sure = 0, likely = 0;
    for (size_t i = 0; i < words->count; i++) {
        const char *word = words->items[i];
        sure += is_sure_contact(word, hints) || (!hints.versions && is_network_address(word));
        likely += is_street_address(word, hints);
    }
    return 2 * sure > words->count || (likely >= MANY_PEOPLE && 2 * likely > words->count);
}

bool percl_sheet_holds_contacts(const percl_sheet *sheet, size_t column) {
    return holds_contacts_as_words(&sheet->fields[column].texts.words,
                                   hints_of(sheet->schema.names.items[column]));
}

void percl_sheet_withhold_contacts(percl_sheet *sheet, size_t column) {
    percl_texts *texts = &sheet->fields[column].texts;
    const name_hints hints = hints_of(sheet->schema.names.items[column]);
    /* A column that is full of them gets here only if the model to start from uses it. */
    if (texts->overflowed || holds_contacts_as_words(&texts->words, hints)) {
        return;
    }
    const char **names = (const char **)percl_allocate(texts->count, sizeof *names);
    size_t withheld = 0;
    for (size_t i = 0; percl_sheet_allocated(sheet, names) && i < texts->count; i++) {
        const bool contact = is_sure_contact(texts->words.items[i], hints);
        withheld += contact;
        names[i] = contact ? PERCL_WITHHELD : texts->words.items[i];
    }
    if (withheld) {
        percl_sheet_rename_texts(sheet, column, names);
        percl_sheet_notice(sheet,
                           "in \"%s\", %zu %s not learned, for looking like an address or a phone "
                           "number (--categorical keeps such values)",
                           percl_sheet_name(sheet, column).text, withheld,
                           withheld == 1 ? "value is" : "values are");
    }
    free((void *)names);
}

void percl_sheet_guess_contacts(percl_sheet *sheet, size_t column) {
    percl_field *field = &sheet->fields[column];
    const name_hints hints = hints_of(sheet->schema.names.items[column]);
    if (sheet->schema.old_guesses) {
        return;
    }
    if (field->text ? holds_contacts_as_words(&field->texts.words, hints)
                    : holds_phones_as_numbers(sheet, column, hints)) {
        field->reason = "it looks like addresses or phone numbers";
    } else if (field->text && hints.names) {
        field->reason = "it looks like people's names";
    } else if (field->text) {
        percl_sheet_withhold_contacts(sheet, column);
    }
}
