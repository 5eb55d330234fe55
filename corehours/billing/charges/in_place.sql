-- The charges or lines in `marked`, in the order that they had before.
select {{ names | join(", ") }} from marked order by place
