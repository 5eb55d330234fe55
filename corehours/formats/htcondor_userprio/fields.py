"""The columns of `htcondor_userprio`."""

from corehours.tables import FLAG, INSTANT, INTEGER, NUMBER, TEXT, TEXT_MAP, Column, flags, instants, texts

# By HTCondor's name for each.
FIELDS = {
    name: Column(*column)
    for name, *column in (
        ("Name", "name", TEXT, "The submitter, as `[group.]user@domain`, or the group."),
        ("LastUpdate", "updated_at", INSTANT, "When this record's totals were last advanced; else `snapshot_at`."),
        ("IsAccountingGroup", "is_group", FLAG, "A group's record, which repeats the usage of its users."),
        ("AccountingGroup", "accounting_group", TEXT, "As printed. A group's record names its parent, or itself."),
        ("WeightedAccumulatedUsage", "weighted_accumulated_usage_seconds", NUMBER, "Total of slot weight × seconds."),
        ("AccumulatedUsage", "accumulated_usage_seconds", NUMBER, "Total of slots × seconds, whatever their size."),
        ("BeginUsageTime", "begin_usage_at", INSTANT, "When the totals began: at first use, or at the latest reset."),
        ("LastUsageTime", "last_usage_at", INSTANT, "The last negotiation cycle that saw usage."),
        ("ResourcesUsed", "resources_used", NUMBER, "Slots held at the moment."),
        ("WeightedResourcesUsed", "weighted_resources_used", NUMBER, "Slot weight held at the moment; usually cores."),
        ("HierWeightedResourcesUsed", "hier_weighted_resources_used", NUMBER, "The same, with all sub-groups."),
        ("Priority", "priority", NUMBER, "Effective priority, with the factor in it. Lower is better."),
        ("PriorityFactor", "priority_factor", NUMBER, "What the real priority is multiplied by."),
        ("SubmitterShare", "submitter_share", NUMBER, "Fair share in the latest cycle, from 0 to 1."),
        ("SubmitterLimit", "submitter_limit", NUMBER, "Fair share in the latest cycle, as slot weight."),
        ("Ceiling", "ceiling", NUMBER, "The most slot weight that the submitter may hold, if limited."),
        ("Floor", "floor", NUMBER, "The slot weight that the submitter is guaranteed, if any."),
        ("ConfigQuota", "config_quota", NUMBER, "A group's quota: a fraction if dynamic, slot weight if static."),
        ("EffectiveQuota", "effective_quota", NUMBER, "A group's own quota, as slot weight."),
        ("SubtreeQuota", "subtree_quota", NUMBER, "The same, with all sub-groups."),
        ("Requested", "requested", NUMBER, "The slot weight that a group's jobs ask for."),
        ("GroupSortKey", "group_sort_key", NUMBER, "Orders the groups for negotiation."),
        ("SurplusPolicy", "surplus_policy", TEXT, "How a group takes unused quota: `no`, `byquota` or `regroup`."),
        ("UnchargedTime", "uncharged_seconds", NUMBER, "A correction that waits for the next cycle. Not counted."),
        ("WeightedUnchargedTime", "weighted_uncharged_seconds", NUMBER, "The same, times slot weight."),
        ("SubmittorId", "submitter_number", INTEGER, "The record's number in this listing. It differs in the next."),
        ("MyType", "my_type", TEXT, "`Accounting` in a record that comes from the collector."),
    )
}

COLUMNS = (
    *instants(snapshot_at="The listing's time: its largest `LastUpdate`, else the file's time."),
    *texts(
        account="The group charged, in lower case, or `<none>`. For a group's record, its own name.",
        user_name="The submitter without its group and domain; null for a group's record.",
        shape="The listing's layout: `numbered`, `modular`, `collector` or `direct`.",
    ),
    *flags(is_rollup="The listing was made with `-grouprollup`, so that groups include their sub-groups."),
    *FIELDS.values(),
    Column("other_attributes", TEXT_MAP, "All other attributes, as printed. Pool-wide ones are on the first record."),
)
