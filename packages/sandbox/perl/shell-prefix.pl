# Claude Code has made a shell line of a command, and passes it here. This finds the ticket that the hook left for that
# command (see hosts/claude-code/tickets.ts), and has the launcher that the ticket names run the line.
use strict;

my ($stage, $folder, $prefix, $line) = @ARGV;
my $GRACE_SECONDS = 5;

sub refuse {
  print STDERR "capchain: no_sandbox: $_[0]\n";
  exit 126;
}

sub quoted { "'" . $_[0] =~ s/'/'"'"'/gr . "'" }

# The tickets of this host process. One whose call has just ended still counts, as a background command starts late.
sub waiting_tickets {
  opendir(my $listing, $folder) or refuse("Cannot read $folder: $!. In a terminal in the project, run: capchain init");
  my $host = $ENV{CLAUDE_PID} // 'any';
  my @tickets;
  for my $name (readdir $listing) {
    my ($own_host, $ended) = $name =~ /^(\d+|any)-[\da-f]+(?:\.ended-(\d+))?$/ or next;
    next if $own_host ne $host && $own_host ne 'any' && $host ne 'any';
    next if $ended && time > $ended + $GRACE_SECONDS;
    my $handle;
    if (!open $handle, '<:raw', "$folder/$name") {
      -e "$folder/$name" ? refuse("Cannot read $folder/$name: $!") : return waiting_tickets();
    }
    local $/;
    push @tickets, { <$handle> =~ /([^\0]*)\0/g, file => "$folder/$name" };
  }
  return @tickets;
}

# Seconds since the host started this process, where the system tells.
sub age {
  open(my $own, '<', '/proc/self/stat') && open(my $uptime, '<', '/proc/uptime') or return 0;
  my $TICKS_A_SECOND = 100;
  return (split ' ', <$uptime>)[0] - (split ' ', <$own> =~ s/.*\)//sr)[19] / $TICKS_A_SECOND;
}

# The command is quoted within the line, and may itself hold these words. So the first `eval` and the last `pwd` count.
my ($before, $written, $cwd_file) = $line =~ m{^(.*?&& eval )(.*) && pwd -P >\| ([^\n]+)\z}s;
my $input = $written =~ s{ < /dev/null\z}{} ? ' < /dev/null' : '';
my @waiting = waiting_tickets();
my ($ticket) = grep { defined $written && (quoted($_->{command}) eq $written || $written =~ /^[^\s'"]+\z/ && $_->{command} eq $written) } @waiting;
my $is_own = defined $ticket;

# Its ticket may be gone by now, and it would pass for the person's command, or for that of a later ticket.
my $age = age();
if ($age > $GRACE_SECONDS - 1 && !($is_own && (stat $ticket->{file})[9] <= time - $age + 1)) {
  refuse('This command took too long to start. Run it again.');
}

# With no ticket waiting, it is the person's own command. Otherwise another hook may have rewritten an agent's.
if (!$is_own) {
  my @confined = grep { defined $_->{folder} } @waiting;
  my %agents = map { $_->{folder} => 1 } @confined;
  if (keys %agents > 1 || grep { $_->{tied} } @confined) {
    refuse('This is not a command that the hook checked, and whose it is cannot be told. Run it again.');
  }
  $ticket = $confined[0] // $waiting[0];
}
my $is_confined = $ticket && defined $ticket->{folder};

# A prefix that the person already had runs outside the sandbox, as it did before.
my $has_next = length($ENV{CAPCHAIN_NEXT_PREFIX} // '') && $stage eq 'first';
if ($has_next && $is_confined) {
  exec $prefix, '--next', join ' ', 'exec', map { quoted($_) } $^X, '-tX', '-C0', $0, 'again', $folder, $prefix, $line;
  refuse("Cannot run $prefix: $!");
}

# The host reads the new working folder from a file that the sandbox may not write, so that is opened out here.
# For a command with no sandbox, that keeps an agent from putting a symlink in the file's place.
my $cwd_handle;
if (defined $cwd_file && !$has_next) {
  $cwd_file = $1 =~ s/'"'"'/'/gr if $cwd_file =~ /^'(.*)'\z/s;
  my $CREATE_EXCLUSIVELY = 1 | ($^O eq 'darwin' ? 0xa00 : 0300);
  local $^F = 9;    # Keeps it open across `exec`.
  unlink $cwd_file if -l $cwd_file || -f _;    # Never a device.
  if (sysopen $cwd_handle, $cwd_file, $CREATE_EXCLUSIVELY, 0600) {
    my $number = fileno $cwd_handle;
    $line = "{ $before$written$input\n} $number>&- && pwd -P >&$number";
  }
  else { $line = "$before$written$input" }
}
my $prefix_process = $$;
END { unlink $cwd_file if $$ == $prefix_process && $cwd_handle && -z $cwd_handle }

my ($shell) = grep { m{/(?:ba|z)sh$} && -x } $ENV{SHELL} // '', '/bin/bash', '/usr/bin/bash', '/run/current-system/sw/bin/bash';
my @command = $has_next ? ($prefix, '--next', $line) : ($shell, $shell =~ /bash$/ ? '--norc' : (), '-c', $line);
if (!$ticket) {
  exec { $command[0] } @command or refuse("Cannot run $command[0]: $!");
}

require $ticket->{launcher};
my $launch = Launcher::read_ticket($ticket->{file});
unlink $ticket->{file} if $is_own;
if (!$is_own && $is_confined) {
  print STDERR "capchain: This is not the command that the hook checked, so it runs in the sandbox of the one that is waiting.\n";
}
Launcher::run($launch, @command);
