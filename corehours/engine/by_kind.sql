-- Each of `{{ rows }}`, with the columns of its kind in `{{ kinds }}`.
select * exclude ({{ number }}) from {{ rows }} inner join {{ kinds }} using ({{ number }})
