-- One row per speech whose speaker label was corrected from the presidents' dates in office.
select
    speech_id,
    delivered_on,
    source,
    named_speaker,
    speaker,
    concat('It was labelled ', named_speaker, ', but ', speaker, ' held office on ', delivered_on, '.') as reason
from speeches
where named_speaker is not null
order by sequence
