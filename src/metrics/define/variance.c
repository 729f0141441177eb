// The variance that sampling gives a metric, as another metric.
//
// A sum of sampled packets is a compound Poisson sum: a packet that adds v, and stands for n samples, adds v²/n to the
// variance. A formula of sums is taken to be linear in small changes of them (the delta method).
//
// But `collect` knows each thread's total in a state, and its samples only share that out. So the variance is that of
// the sum, given the total: Var(X) - Cov(X, T)² / Var(T). For N equal samples, of which a row has the part p, that is
// the binomial's N p (1 - p), and for the total itself it is 0. The threads' totals are taken as one, unless the rows
// are threads; so a function that holds some threads and none of the others gets a variance that is too high.
#include "metrics/define/binding.h"
#include "metrics/packets/spans.h"

// The packets that share each exact total. Imported ones, which share none, have no NTICK.
static const char *const exact_totals[] = {
    "MSTATE == USER && NTICK >= 0",
    "MSTATE == SYSTEM && NTICK >= 0",
    "MSTATE == WAIT_CPU && NTICK >= 0",
    "MSTATE == UNPLACED && NTICK >= 0",
    ("MSTATE IN " RK_BLOCKED_STATES " && NTICK >= 0"),
};

// One packet changes a formula by `slope` (of the formulas' graph) times `value` (of its type's graph).
typedef struct {
    RkPacketType type;
    RkAggregateReading reading;
    RkRef slope;
    RkRef value;
} Term;

typedef struct {
    RkMetrics *metrics;
    RkGraph *graph;
    GHashTable *terms; // by node: a GArray of Term
    RkRef one;
} Derivation;

static RkRef times(RkGraph *graph, RkRef a, RkRef b)
{
    return rk_graph_binary(graph, RK_OP_REAL_MULTIPLY, a, b);
}

static RkRef over(RkGraph *graph, RkRef a, RkRef b)
{
    return rk_graph_binary(graph, RK_OP_REAL_DIVIDE, a, b);
}

// Constant slopes move into the packets' graph, so that a sum of many metrics still needs only one accumulator.
static void add_term(const Derivation *derivation, GArray *terms, Term term)
{
    RkGraph *packets = derivation->metrics->packets->graphs[term.type];
    double slope = rk_graph_operation(derivation->graph, term.slope)->immediate.real;
    if (rk_graph_is_constant(derivation->graph, term.slope) && isfinite(slope) && slope != 1) {
        term.value = times(packets, term.value, rk_graph_real(packets, slope));
        term.slope = derivation->one;
    }
    RK_EACH (Term, other, terms) {
        if (other->type != term.type || other->reading != term.reading)
            continue;
        if (other->slope == term.slope)
            other->value = rk_graph_binary(packets, RK_OP_REAL_ADD, other->value, term.value);
        else if (other->value == term.value)
            other->slope = rk_graph_binary(derivation->graph, RK_OP_REAL_ADD, other->slope, term.slope);
        else
            continue;
        return;
    }
    g_array_append_val(terms, term);
}

// Adds the terms of `operand` times `slope`, or 0 unless `condition`.
static void add_terms(const Derivation *derivation, GArray *terms, RkRef operand, RkRef slope, RkRef condition)
{
    RkGraph *graph = derivation->graph;
    const GArray *own = g_hash_table_lookup(derivation->terms, GUINT_TO_POINTER(operand));
    for (size_t i = 0; i < own->len; i++) {
        Term term = g_array_index(own, Term, i);
        term.slope = rk_graph_select(graph, condition, times(graph, term.slope, slope), rk_graph_real(graph, 0));
        add_term(derivation, terms, term);
    }
}

static void add_column_term(const Derivation *derivation, GArray *terms, size_t column)
{
    if (column < RK_COLUMN_AGGREGATES)
        return;
    column -= RK_COLUMN_AGGREGATES;
    const RkAggregate *aggregate = derivation->metrics->aggregates->pdata[column / RK_READINGS];
    bool is_sum = aggregate->kind == RK_ACCUMULATOR_INTEGER_SUM || aggregate->kind == RK_ACCUMULATOR_REAL_SUM;
    if (aggregate->kind == RK_ACCUMULATOR_ELAPSED || !rk_schema_packet(aggregate->type)->variance ||
        (!is_sum && aggregate->type == RK_PACKET_HEAP))
        return;
    RkGraph *packets = derivation->metrics->packets->graphs[aggregate->type];
    RkRef value = rk_value_to_real(packets, rk_value_defined(aggregate->value)).number;
    // One run does not tell how an extreme or a percentile of its samples varies.
    add_term(derivation, terms,
             (Term){aggregate->type, column % RK_READINGS, rk_graph_real(derivation->graph, is_sum ? 1 : NAN),
                    rk_graph_select(packets, aggregate->condition, value, rk_graph_real(packets, 0))});
}

typedef struct {
    RkScope scope;
    RkRef a, b, y;
} SlopeScope;

static bool compile_slope_name(RkScope *base, const RkNode *node, RkOperand *result, G_GNUC_UNUSED GError **error)
{
    const SlopeScope *scope = (SlopeScope *)base;
    result->value = rk_value_defined(node->text[0] == 'a' ? scope->a : node->text[0] == 'b' ? scope->b : scope->y);
    return true;
}

// `text` is a slope of expr/operators.h.
static RkRef slope_at(RkGraph *graph, RkRef node, const char *text)
{
    RkSourceText source = {"operators.h", text, 1, 1};
    g_autoptr(RkStatement) statement = rk_statement_parse(&source, RK_SYNTAX_EXPRESSION, NULL);
    const RkRef *operands = rk_graph_operation(graph, node)->operands;
    SlopeScope scope = {{graph, .all_real = true, .name = compile_slope_name}, operands[0], operands[1], node};
    RkOperand slope;
    rk_compile(&scope.scope, statement->expression, &slope, NULL);
    return slope.value.number;
}

static GArray *terms_of(const Derivation *derivation, RkRef node)
{
    RkGraph *graph = derivation->graph;
    const RkOperation *operation = rk_graph_operation(graph, node);
    const RkRef *operands = operation->operands;
    GArray *terms = g_array_new(FALSE, FALSE, sizeof(Term));
    if (operation->opcode == RK_OP_COLUMN)
        add_column_term(derivation, terms, operation->immediate.integer);
    if (operation->opcode == RK_OP_SELECT) {
        add_terms(derivation, terms, operands[1], derivation->one, operands[0]);
        add_terms(derivation, terms, operands[2], derivation->one, rk_graph_unary(graph, RK_OP_NOT, operands[0]));
    }
    const RkOperator *row = rk_operator_of_opcode(operation->opcode);
    for (size_t i = 0; row && i < G_N_ELEMENTS(row->slopes); i++)
        if (row->slopes[i])
            add_terms(derivation, terms, operands[i], slope_at(graph, node, row->slopes[i]), RK_TRUE);
    return terms;
}

static RkValue compile(RkPackets *packets, RkPacketType type, const char *text)
{
    RkSourceText source = {"noise", text, 1, 1};
    g_autoptr(RkStatement) statement = rk_statement_parse(&source, RK_SYNTAX_EXPRESSION, NULL);
    RkOperand operand;
    rk_packets_compile(packets, type, statement->expression, NULL, &operand, NULL);
    return operand.value;
}

static RkRef factor_of(RkPackets *packets, RkPacketType type)
{
    RkGraph *graph = packets->graphs[type];
    RkValue value = compile(packets, type, rk_schema_packet(type)->variance);
    RkRef factor = rk_graph_select(graph, value.defined, rk_value_to_real(graph, value).number,
                                   rk_graph_real(graph, rk_schema_packet(type)->variance_otherwise));
    if (type == RK_PACKET_HWC) {
        RkValue known = compile(packets, type, "1.0 / HWCSAMPLES");
        return rk_graph_select(graph, known.defined, known.number, factor);
    }
    if (type != RK_PACKET_CLOCK)
        return factor;
    // A sample's share may be laid in many pieces between waits, and each piece is then a part of one sample.
    RkValue part = compile(packets, type, "1.0 * TICK_USEC / NTICK_USEC");
    factor = rk_graph_select(graph, rk_value_holds(graph, compile(packets, type, "NTICK_USEC < TICK_USEC")),
                             part.number, factor);
    return rk_graph_select(graph, rk_value_holds(graph, compile(packets, type, "MEASURED")), rk_graph_real(graph, 0),
                           factor);
}

// The covariance of the sums of `a` and `b` over the packets that meet `condition`, as an aggregate.
static RkAggregate products(RkPackets *packets, RkPacketType type, RkRef a, RkRef b, RkRef condition)
{
    RkGraph *graph = packets->graphs[type];
    RkRef product = times(graph, times(graph, a, b), factor_of(packets, type));
    RkRef counts = rk_graph_binary(graph, RK_OP_REAL_NOT_EQUAL, product, rk_graph_real(graph, 0));
    return (RkAggregate){type, RK_ACCUMULATOR_REAL_SUM, product,
                         .condition = rk_graph_binary(graph, RK_OP_AND, counts, condition)};
}

// A function's exclusive packets are among its inclusive ones, and those among all, so the narrower reading is shared.
static RkRef covariance(RkMetrics *metrics, const Term *a, const Term *b)
{
    RkAggregate aggregate = products(metrics->packets, a->type, a->value, b->value, RK_TRUE);
    RkRef sum = rk_aggregate_column(metrics, &aggregate, MIN(a->reading, b->reading));
    return times(metrics->formulas, times(metrics->formulas, a->slope, b->slope), sum);
}

// Whether a term can have a value for a packet that meets `condition`, as far as the state tells.
static bool may_meet(RkPackets *packets, const Term *term, RkRef condition)
{
    RkGraph *graph = packets->graphs[RK_PACKET_CLOCK];
    RkRef counts = rk_graph_binary(graph, RK_OP_REAL_NOT_EQUAL, term->value, rk_graph_real(graph, 0));
    RkRef both = rk_graph_binary(graph, RK_OP_AND, counts, condition);
    RkRef state = rk_packets_column(packets, RK_PACKET_CLOCK, "MSTATE");
    for (RkThreadState code = 0; code < RK_STATES; code++)
        if (rk_graph_replace(graph, both, state, rk_graph_integer(graph, code)) != RK_FALSE)
            return true;
    return false;
}

// Cov(X, T)² / Var(T), where X is the sum of the terms, and T the time of the packets that meet `condition`.
static RkRef explained_by_total(RkMetrics *metrics, const GArray *terms, RkRef condition)
{
    RkPackets *packets = metrics->packets;
    RkGraph *graph = metrics->formulas;
    RkRef length = rk_graph_unary(packets->graphs[RK_PACKET_CLOCK], RK_OP_TO_REAL,
                                  rk_packets_column(packets, RK_PACKET_CLOCK, "NTICK_USEC"));
    RkRef zero = rk_graph_real(graph, 0), shared = zero;
    RkAggregateReading widest = RK_READ_EXCLUSIVE;
    RK_EACH (const Term, term, terms) {
        if (term->type != RK_PACKET_CLOCK || !may_meet(packets, term, condition))
            continue;
        RkAggregate aggregate = products(packets, RK_PACKET_CLOCK, term->value, length, condition);
        RkRef part = times(graph, term->slope, rk_aggregate_column(metrics, &aggregate, term->reading));
        shared = shared == zero ? part : rk_graph_binary(graph, RK_OP_REAL_ADD, shared, part);
        widest = MAX(widest, term->reading);
    }
    if (shared == zero)
        return zero;
    RkAggregate total = products(packets, RK_PACKET_CLOCK, length, length, condition);
    total.takes = RK_TAKES_OWN_THREADS;
    RkRef own = rk_aggregate_column(metrics, &total, widest);
    total.takes = RK_TAKES_THREADS;
    RkRef variance = rk_graph_select(graph, rk_graph_binary(graph, RK_OP_REAL_GREATER, own, zero), own,
                                     rk_aggregate_column(metrics, &total, RK_READ_OVERALL));
    return rk_graph_select(graph, rk_graph_binary(graph, RK_OP_REAL_GREATER, variance, zero),
                           over(graph, times(graph, shared, shared), variance), zero);
}

// A condition for the threads and times that the formula's clock packets can come from.
static RkRef threads_read(RkMetrics *metrics, RkRef formula)
{
    g_autoptr(GPtrArray) aggregates = rk_metrics_aggregates_of(metrics, metrics->formulas, &formula, 1);
    RkRef threads = RK_FALSE;
    RK_EACH_POINTER (const RkAggregate, aggregate, aggregates)
        if (aggregate->type == RK_PACKET_CLOCK)
            threads = rk_graph_binary(metrics->packets->graphs[RK_PACKET_CLOCK], RK_OP_OR, threads,
                                      rk_spans_tests_of_threads(metrics->packets, aggregate->condition));
    return threads;
}

// What is left of `variance`, that of the formula with these terms, once the exact totals are known.
static RkRef given_totals(RkMetrics *metrics, RkRef formula, const GArray *terms, RkRef variance)
{
    RkGraph *graph = metrics->formulas, *packets = metrics->packets->graphs[RK_PACKET_CLOCK];
    RkRef threads = threads_read(metrics, formula), left = variance;
    if (threads == RK_FALSE)
        return variance;
    for (size_t i = 0; i < G_N_ELEMENTS(exact_totals); i++) {
        RkRef state = rk_value_holds(packets, compile(metrics->packets, RK_PACKET_CLOCK, exact_totals[i]));
        RkRef explained = explained_by_total(metrics, terms, rk_graph_binary(packets, RK_OP_AND, state, threads));
        left = rk_graph_binary(graph, RK_OP_REAL_SUBTRACT, left, explained);
    }
    RkRef is_rounding =
        rk_graph_binary(graph, RK_OP_REAL_LESS, left, times(graph, variance, rk_graph_real(graph, 1e-12)));
    return rk_graph_select(graph, is_rounding, rk_graph_real(graph, 0), left);
}

static RkValue variance_of(RkMetrics *metrics, RkValue value)
{
    // The accumulators grow with the square of the terms.
    enum { MOST_TERMS = 16 };
    RkGraph *graph = metrics->formulas;
    g_autoptr(GHashTable) known = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    Derivation derivation = {metrics, graph, known, rk_graph_real(graph, 1)};
    g_autoptr(GArray) nodes = rk_graph_schedule(graph, &value.number, 1);
    for (size_t i = 0; i < nodes->len; i++) {
        GArray *terms = terms_of(&derivation, g_array_index(nodes, RkRef, i));
        g_hash_table_insert(known, GUINT_TO_POINTER(g_array_index(nodes, RkRef, i)), terms);
        if (terms->len > MOST_TERMS)
            return rk_value_defined(rk_graph_real(graph, NAN));
    }
    const GArray *all = g_hash_table_lookup(known, GUINT_TO_POINTER(value.number));
    const Term *terms = (const Term *)all->data;
    RkRef sum = rk_graph_real(graph, 0);
    for (size_t i = 0; i < all->len; i++)
        for (size_t j = 0; j < all->len; j++)
            if (terms[i].type == terms[j].type)
                sum = rk_graph_binary(graph, RK_OP_REAL_ADD, sum,
                                      covariance(metrics, &terms[MIN(i, j)], &terms[MAX(i, j)]));
    return (RkValue){given_totals(metrics, value.number, all, sum), value.defined, RK_FALSE};
}

const RkMetric *rk_metrics_variance(RkMetrics *metrics, const RkMetric *metric)
{
    const RkEntry *entry = (const RkEntry *)metric;
    RkEntry *variance = rk_metrics_add_private(metrics, entry->statement, metric->name, metric->built_in);
    variance->state = RK_CHECKED;
    variance->metric.adds_up = metric->adds_up;
    for (RkAggregateReading reading = 0; reading < RK_READINGS; reading++)
        variance->values[reading] = variance_of(metrics, entry->values[reading]);
    return &variance->metric;
}
