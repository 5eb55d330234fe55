-- One row per piece of `{{ source }}`, with what `usage_kinds` don't say of it. It is loaded once for the whole pass.
create view usage_kinds as select piece_kind, {{ of_kinds | join(", ") }} from piece_kinds;

create table loaded_pieces as select piece_kind, {{ own | join(", ") }} from {{ source }};

from loaded_pieces
