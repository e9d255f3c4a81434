# Makes up the table of docs/example.md: three yearly rows for each customer, of whom a few leave.
# Usage: awk -v customers=600 -v seed=20240301 -f churn.awk

# The same numbers in every awk.
function uniform() {
    seed = seed * 16807 % 2147483647
    return seed / 2147483647
}

BEGIN {
    split("basic plus pro", plans)
    split("north south east west", regions)
    print "customer,date,plan,region,months,bill,calls,churn"
    for (customer = 1; customer <= customers; customer++) {
        name = sprintf("%07d", int(1e7 * uniform()))
        plan = 1 + int(3 * uniform())
        region = regions[1 + int(4 * uniform())]
        months = int(48 * uniform())
        for (year = 2021; year <= 2023; year++) {
            months += 12
            calls = int(7 * uniform() ^ 2)
            bill = uniform() < 0.03 ? "" : sprintf("$%.2f", 15 * plan + 40 * uniform())
            risk = 1 / (1 + exp(1.9 + 0.06 * months - 0.6 * calls - 0.9 * (plan == 1)))
            date = sprintf("%d-%02d-01", year, 1 + int(12 * uniform()))
            print name "," date "," plans[plan] "," region "," months "," bill "," calls "," \
                (uniform() < risk ? "yes" : "no")
        }
    }
}
