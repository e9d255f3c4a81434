#include <criterion/criterion.h>
#include <percl/options.h>
#include <string.h>

Test(mentions, each_option_is_found_with_its_value_and_quoted_text_is_skipped) {
    const char message[] = "\"a --lr\" is odd; use --loss poisson, or a lower --lr than that";
    percl_mention found = {.size = sizeof found};
    cr_assert(percl_next_mention(message, &found));
    cr_assert_str_eq(found.option, "loss");
    cr_assert_eq(message + found.start, strstr(message, "--loss"));
    cr_assert_eq(message + found.value, strstr(message, "poisson"));
    cr_assert_eq(message + found.end, strstr(message, ", or"));
    cr_assert(percl_next_mention(message, &found));
    cr_assert_str_eq(found.option, "lr");
    cr_assert_eq(found.value, found.end);
    cr_assert_not(percl_next_mention(message, &found));
}

Test(mentions, a_list_is_one_value_and_a_quote_in_the_users_text_hides_nothing) {
    const char message[] = "\"5\" disk\" is odd; use --hidden 64,64, or not";
    percl_mention found = {.size = sizeof found};
    cr_assert(percl_next_mention(message, &found));
    cr_assert_eq(message + found.value, strstr(message, "64,64"));
    cr_assert_eq(message + found.end, strstr(message, ", or"));
}

Test(mentions, a_message_may_be_cut_off_anywhere) {
    char message[] = "option \"lr\" cannot be \"x\"; give --hidden 64,64 (--nesterov true)";
    for (size_t length = strlen(message) + 1; length-- > 0;) {
        message[length] = '\0';
        percl_mention found = {.size = sizeof found};
        while (percl_next_mention(message, &found)) {
            cr_assert(found.start < found.value && found.value <= found.end && found.end <= length);
        }
    }
}

Test(mentions, wrong_arguments_find_nothing) {
    cr_assert_not(percl_next_mention(NULL, &(percl_mention){.size = sizeof(percl_mention)}));
    cr_assert_not(percl_next_mention("--lr", NULL));
    cr_assert_not(percl_next_mention("--lr", &(percl_mention){0}));
    cr_assert_not(percl_next_mention("--lr", &(percl_mention){sizeof(percl_mention), .end = 9}));
}
