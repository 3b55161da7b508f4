-- One row per speech, named topic and reference: how far the topic's share is from that in the last
-- speech, the five most recent or the speaker's own. The evidence is the weaker of two G-squared tests,
-- by sentences and by words, so that longer sentences alone change nothing.
with counts as (
    select speech_id, sequence, topic, topic_airtime.n_sentences as n_matches, speech_stats.n_sentences as n_total, n_words
    from topic_airtime
    inner join speech_stats using (speech_id, sequence)
    where method = 'named'
),

compared as (
    select
        speech.speech_id,
        speech.topic,
        reference,
        count(*) as n_speeches,
        speech.n_matches,
        sum(earlier.n_matches) as n_before,
        speech.n_total,
        sum(earlier.n_total) as n_total_before,
        speech.n_words as current_word_count,
        sum(earlier.n_words) as reference_word_count
    from counts as speech
    inner join staging.comparisons using (sequence)
    inner join counts as earlier on earlier.sequence = compared_sequence and earlier.topic = speech.topic
    group by speech.speech_id, speech.topic, reference, speech.n_matches, speech.n_total, speech.n_words
),

tested as (
    select
        *,
        [
            sign(n_matches * total[2] - n_before * total[1]) * g_squared(n_matches, total[1], n_before, total[2])
            for total in [[n_total, n_total_before], [current_word_count, reference_word_count]]
        ] as signed_g2
    from compared
)

select
    speech_id,
    topic,
    reference,
    n_speeches,
    n_matches / n_total as share,
    n_before / n_total_before as before_share,
    round(if(signed_g2[1] * signed_g2[2] > 0, least(abs(signed_g2[1]), abs(signed_g2[2])), 0), 6) as log_likelihood
from tested
order by speech_id, topic, reference
