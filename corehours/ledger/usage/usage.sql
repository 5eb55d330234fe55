-- One row per piece of `{{ source }}`. What their kinds don't say of them is loaded here, once for the whole pass.
create table loaded_pieces as select piece_kind, {{ own | join(", ") }} from {{ source }};

select {{ columns | join(", ") }} from loaded_pieces inner join piece_kinds using (piece_kind)
