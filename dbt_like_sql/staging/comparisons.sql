-- One row per speech and earlier speech that it is compared with: the last, the five most recent,
-- and the speaker's own, which are the baseline `norm`. A quarantined speech is never a reference.
with pairs as (
    select
        speech.sequence,
        earlier.sequence as compared_sequence,
        speech.speaker = earlier.speaker as is_same_speaker,
        row_number() over (partition by speech.sequence order by earlier.sequence desc) as recency
    from speeches as speech
    inner join speeches as earlier on earlier.sequence < speech.sequence and earlier.held_because is null
)

select sequence, 'last' as reference, compared_sequence from pairs where recency = 1
union all
select sequence, 'recent', compared_sequence from pairs where recency <= 5
union all
select sequence, 'norm', compared_sequence from pairs where is_same_speaker
