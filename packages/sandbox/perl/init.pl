# Process 1 of an agent's namespaces. They last from one command to the next, and all in them ends when this does.
# No command can signal it or look into it, as each runs in a user namespace below this one.
use strict;

my ($folder) = @ARGV;
my $POLL_SECONDS = 0.2;
my $IDLE_POLLS = 600;
my $LOCK_EXCLUSIVE_OR_FAIL = 2 | 4;

sub is_alone {
  opendir(my $processes, '/proc') or return 0;
  return 1 == grep { /^\d+$/ } readdir $processes;
}

$SIG{CHLD} = 'IGNORE';    # Reaps orphans.
open(my $in_use, '>>', "$folder/in-use") or exit 1;
syswrite STDOUT, "ready\n";
open($_, '>', '/dev/null') for \*STDOUT, \*STDERR;

# Revoking the agent removes the folder.
for (my $idle = 0; -d $folder; select undef, undef, undef, $POLL_SECONDS) {
  $idle = is_alone() ? $idle + 1 : 0;
  next if $idle < $IDLE_POLLS || !flock $in_use, $LOCK_EXCLUSIVE_OR_FAIL;
  last if is_alone() && unlink "$folder/init";
  close $in_use;
  open($in_use, '>>', "$folder/in-use") or last;
}
