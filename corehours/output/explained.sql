with amounts as (
    select
        piece,
        sum(amount) as amount,
        list_distinct(flatten(list([
            {%- for each in PRICED_MEASURES %}
            case when cost_of_{{ each.name }} is not null and {{ each.stored_as }} > 0 then concat_ws(
                ', ',
                format('{{ each.price }} = {:.10g}', price_of_{{ each.name }} / 1e10),
                date_of_{{ each.name }},
                nullif(label_of_{{ each.name }}, ''),
                case when dearest <> '{{ each.name }}' then 'not charged, as another measure is dearer' end
            ) end,
            {%- endfor %}
            'factors: ' || factor_label,
            case when refunded_job is not null then 'refunded in credits.csv' end
        ]))) as priced_by
    from rated
    group by piece
)

select * replace (list_sort(priced_by) as priced_by) from usage left join amounts using (piece)
