# Runs a command and copies its output, with secret values masked. It stays outside the command's sandbox.
package Output;
use strict;

my $MASK = '[masked by capchain]';
my $CHUNK_BYTES = 1 << 16;
my $TAIL_BYTES = 1 << 14;
my $POLL_SECONDS = 0.1;
my $SHORTEST_PAUSE = 0.0002;

my $HOLD_SECONDS = 2;
my $LONGEST_HELD = 4096;

my ($secret, $most_held);
my $tail = '';

sub learn {
  my @values = sort { length $b <=> length $a } @_;
  $most_held = @values ? $LONGEST_HELD : 0;
  $secret = @values ? qr/@{[ join '|', map { quotemeta } @values ]}/ : qr/(?!)/;
}

sub write_all {
  my ($stream, $text) = @_;
  $tail = substr $tail . $text, -$TAIL_BYTES;
  while (length $text) {
    my $written = syswrite $stream->{to}, $text;
    if (defined $written) { substr $text, 0, $written, '' }
    elsif ($! == 32) { return close $stream->{from} }    # EPIPE: the command is to learn that nobody reads.
    elsif ($! == 4 || $! == 11 || $! == 35) { select undef, undef, undef, 0.001 }    # EINTR or EAGAIN
    else { return }
  }
}

# A value may be split between two reads, so an unfinished line is held back for a while. How much is held must not depend
# on the values, or a command that can watch its own output could guess them letter by letter.
sub pass_on {
  my ($stream, $chunk) = @_;
  my $text = ($stream->{held} . $chunk) =~ s/$secret/$MASK/gr;
  my ($line_end) = sort { $b <=> $a } rindex($text, "\n"), rindex($text, "\r"), length($text) - $most_held - 1;
  $stream->{held} = substr $text, $line_end + 1, length $text, '';
  $stream->{release_at} = time + $HOLD_SECONDS;
  write_all($stream, $text);
}

sub release {
  my ($stream) = @_;
  write_all($stream, $stream->{held});
  $stream->{held} = '';
}

sub open_ones { grep { defined fileno $_->{from} } @_ }

# Returns whether there was anything to copy.
sub copy_once {
  my ($seconds, @streams) = @_;
  release($_) for grep { length $_->{held} && time >= $_->{release_at} } @streams;
  my $ready = '';
  vec($ready, fileno $_->{from}, 1) = 1 for @streams;
  select($ready, undef, undef, $seconds) > 0 or return 0;
  for my $stream (grep { vec $ready, fileno $_->{from}, 1 } @streams) {
    if (sysread $stream->{from}, my $chunk, $CHUNK_BYTES) { pass_on($stream, $chunk) }
    else { release($stream); close $stream->{from} }
  }
  return 1;
}

# One pipe serves both where they lead to one place, which keeps their order. With nothing to mask, a terminal stays one.
sub streams {
  my ($has_secrets) = @_;
  my $are_one = join(' ', (stat STDOUT)[ 0, 1 ]) eq join(' ', (stat STDERR)[ 0, 1 ]);
  my @groups = $are_one ? ([ \*STDOUT, \*STDERR ]) : ([ \*STDOUT ], [ \*STDERR ]);
  return map {
    pipe(my $from, my $into) or die "capchain: Cannot make a pipe: $!\n";
    +{ from => $from, into => $into, to => $_->[0], handles => $_, held => '' };
  } grep { $has_secrets || !-t $_->[0] } @groups;
}

sub become {
  exec { $_[0] } @_ or print STDERR "capchain: Cannot run $_[0]: $!\n";
  exit 127;
}

# `start` turns a child process into the command. Returns the command's status and the end of its output.
# Once `is_revoked` says so, its process group is killed.
sub run {
  my ($start, $secrets, $is_revoked) = @_;
  learn(@$secrets);
  my @streams = streams(scalar @$secrets);
  my $group = $$;
  my $child = fork // die "capchain: Cannot start a process: $!\n";
  if ($child == 0) {
    for my $stream (@streams) { open($_, '>&', $stream->{into}) or exit 126 for @{ $stream->{handles} } }
    eval { $start->() };
    print STDERR "capchain: no_sandbox: $@";
    exit 126;
  }
  close $_->{into} for @streams;
  $SIG{PIPE} = 'IGNORE';
  $SIG{CHLD} = sub { };    # Ends a wait in `select`.
  for my $name (qw(TERM INT HUP)) {
    $SIG{$name} = sub { local $SIG{$name} = 'IGNORE'; kill $name, -$group or kill $name, $child };
  }
  # Where there is an init process, it has ended the command by then, and the reason can still be printed.
  my $polls = 0;
  my $end_if_revoked = sub {
    return if !$is_revoked || !$is_revoked->() || ++$polls < 5;
    kill 'KILL', -$group or kill 'KILL', $child;
  };

  my $pause = $SHORTEST_PAUSE;
  while (waitpid($child, 1) == 0) {    # WNOHANG
    $pause = $pause * 2 < $POLL_SECONDS ? $pause * 2 : $POLL_SECONDS;
    # The streams close just before the command can be waited for, and its signal may come before the next `select`.
    $pause = $SHORTEST_PAUSE if copy_once($pause, open_ones(@streams));
    $end_if_revoked->();
  }
  my $status = $? & 127 ? 128 + ($? & 127) : $? >> 8;
  for (1 .. 32) { open_ones(@streams) && copy_once(0, open_ones(@streams)) or last }
  release($_) for @streams;

  # What the command left running may print later, and must not keep the call from ending.
  if (open_ones(@streams) && !(fork // 1)) {
    close STDIN;
    $0 = 'capchain output';
    while (open_ones(@streams)) {
      copy_once($POLL_SECONDS, open_ones(@streams));
      $end_if_revoked->();
    }
    exit 0;
  }
  return { status => $status, tail => $tail };
}

1;
