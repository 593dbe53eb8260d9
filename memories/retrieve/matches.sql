-- Every memory that may answer a query, with what ranking needs. The columns are the fields of `Match`.
-- `nearest` and `in_scope`, the query's condition on a memory `o`, come from memories.embedding.nearest.
-- A LATERAL with a LIMIT makes Postgres look a row up by its index, whatever it believes of the table's size.
-- The operator <#> gives a cosine's negative.

WITH nearest AS (
    {nearest}

), from_similar_tasks AS (
    SELECT lesson.id, (array_agg(task.id::text ORDER BY task.rank))[1] AS task
    FROM unnest(%(similar_tasks)s::uuid[]) WITH ORDINALITY task (id, rank),
    LATERAL (
        SELECT DISTINCT memory_id FROM (
            SELECT memory_id FROM memories_source WHERE source_task_id = task.id AND NOT withdrawn
            ORDER BY created_at DESC LIMIT 60
        ) latest
    ) source,
    LATERAL (
        SELECT id FROM memories_memory o
        WHERE id = (SELECT coalesce(merged_into_id, id) FROM memories_memory WHERE id = source.memory_id)
            AND error = '' AND {in_scope}
        LIMIT 1
    ) lesson
    GROUP BY lesson.id ORDER BY min(task.rank) LIMIT %(limit)s / 2

), with_rare_terms AS (
    SELECT id, array_agg(term) AS terms FROM unnest(%(terms)s::text[]) term,
    LATERAL (
        SELECT array(
            SELECT memory_id FROM memories_term
            WHERE bank_id = %(bank)s AND text = term COLLATE "C" LIMIT %(rare)s + 1
        ) AS ids
    ) holders, unnest(ids) id
    WHERE cardinality(ids) <= %(rare)s GROUP BY id ORDER BY count(*) DESC LIMIT %(limit)s / 2

), nearest_pinned AS (
    SELECT o.id FROM memories_memory o,
    LATERAL (SELECT embedding FROM memories_memoryvector WHERE owner_id = o.id AND model = %(model)s LIMIT 1) v
    WHERE o.pinned AND {in_scope} ORDER BY v.embedding <#> %(vector)s::halfvec LIMIT %(limit)s / 4

), about_errors AS (
    SELECT id FROM memories_memory WHERE bank_id = %(bank)s AND error = %(error)s AND error <> ''
    UNION ALL
    SELECT lesson.id FROM unnest(%(likely_errors)s::text[]) likely, LATERAL (
        SELECT id FROM memories_memory WHERE bank_id = %(bank)s AND signature = likely AND signature <> '' LIMIT 100
    ) lesson

), candidates AS (
    SELECT id, max(task) AS task, max(terms) AS terms FROM (
        SELECT id, NULL AS task, NULL::text[] AS terms FROM nearest
        UNION ALL SELECT unnest(%(required)s::uuid[]), NULL, NULL
        UNION ALL SELECT id, task, NULL FROM from_similar_tasks
        UNION ALL SELECT id, NULL, terms FROM with_rare_terms
        UNION ALL SELECT id, NULL, NULL FROM nearest_pinned
        UNION ALL SELECT id, NULL, NULL FROM about_errors
    ) found GROUP BY id
)
SELECT m.id, m.kind, m.title, m.content, m.context, m.evidence, m.domain, m.error, m.signature,
    m.pinned, m.confidence, m.supported_at,
    halfvec_send(m.embedding) AS packed_vector,
    -(m.embedding <#> %(vector)s::halfvec) AS cosine,
    nearest_task.id::text AS task,
    nearest_task.cosine AS task_cosine,
    nearest_task.cosine_with_memory AS cosine_with_task,
    candidates.terms AS rare_terms,
    (SELECT count(*) FROM nearest) AS neighbours_found,
    (SELECT true FROM memories_contradiction WHERE a_id = m.id AND (status = 'open' OR exclusive) LIMIT 1)
        OR (SELECT true FROM memories_contradiction WHERE b_id = m.id AND (status = 'open' OR exclusive) LIMIT 1) AS flagged
FROM candidates
CROSS JOIN LATERAL (
    SELECT o.*, v.embedding FROM memories_memory o,
    LATERAL (SELECT embedding FROM memories_memoryvector WHERE owner_id = candidates.id AND model = %(model)s LIMIT 1) v
    WHERE o.id = candidates.id AND {in_scope} LIMIT 1
) m
-- Of the similar task that led to the memory and three of its other source tasks, the nearest to the query.
LEFT JOIN LATERAL (
    SELECT task.id, -(v.embedding <#> %(vector)s::halfvec) AS cosine,
        -(v.embedding <#> m.embedding) AS cosine_with_memory
    FROM (
        (SELECT source_task_id AS id FROM memories_source WHERE memory_id = m.id AND NOT withdrawn LIMIT 3)
        UNION ALL SELECT candidates.task::uuid WHERE candidates.task IS NOT NULL
    ) task,
    LATERAL (SELECT embedding FROM memories_taskvector WHERE owner_id = task.id AND model = %(model)s LIMIT 1) v
    ORDER BY cosine DESC LIMIT 1
) nearest_task ON true
