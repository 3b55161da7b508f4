-- Functions that the selects share.

create macro x_log_x(x) as if(x > 0, x * ln(greatest(x, 1e-300)), 0);

-- Dunning's G-squared for two counts out of their totals, over all four cells of the 2x2 table.
create macro g_squared(count_a, total_a, count_b, total_b) as greatest(0, 2 * (
    x_log_x(count_a) + x_log_x(total_a - count_a) + x_log_x(count_b) + x_log_x(total_b - count_b)
    - x_log_x(total_a) - x_log_x(total_b)
    - x_log_x(count_a + count_b) - x_log_x(total_a + total_b - count_a - count_b)
    + x_log_x(total_a + total_b)
));

create macro flesch_reading_ease(words_per_sentence, n_syllables, n_words) as
    206.835 - 1.015 * words_per_sentence::double - 84.6 * n_syllables::double / greatest(1, n_words);
