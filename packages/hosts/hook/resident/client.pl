# The installed hook: it asks the resident process, and runs the one-shot hook if that gives no answer.
# It is Perl, which starts in a millisecond and, unlike a shell, can use a Unix socket. See channel.ts for the other end.
#
#   perl client.pl NODE PROGRAM [the hook's options]
#
# Loading `strict` would add a twentieth to each call, so a test checks this file with it instead.

our ($node, $program, @options) = @ARGV;

# In seconds. A resident refuses a call by itself after 10.
my ($GREETING_WAIT, $ANSWER_WAIT) = (2, 12);
# Their names are in modules that take longer to load than a call takes.
my ($AF_UNIX, $SOCK_STREAM, $SHUT_WR) = (1, 1, 1);

# The call's name, by which a second attempt knows what the first has done.
my $id = join '-', time, $$, int rand 2**31;
our $folder = folder_of_resident();
our ($input, $input_ended, @retry) = ('', 0);

$SIG{PIPE} = 'IGNORE';
$SIG{__DIE__} = sub { refuse($_[0] =~ s/\n.*//sr) unless $^S };
binmode $_ for \*STDIN, \*STDOUT, \*STDERR;

# If a resident dies, a new one answers all who were waiting sooner than a process for each would.
for (1 .. 2) {
  my $resident = $folder && (connect_to_resident() || load_starter() && start_resident()) or last;
  ask($resident);
}
load_starter();
run_one_shot();

sub load_starter {
  require(__FILE__ =~ s{[^/]*$}{starter.pl}r);
}

sub refuse {
  print STDERR "capchain: internal_error: $_[0]\nIn a terminal, run: capchain doctor\n";
  exit 2;
}

# A resident serves only hooks that run its code, have its groups, and see the files and the network that it sees.
sub folder_of_resident {
  my @program = (stat $program)[1, 7, 10];
  my @namespaces = map { (readlink("/proc/self/ns/$_") // '') =~ /(\d+)/ } qw(mnt net user);
  # Node reads these only as it starts.
  my $authorities = join ' ', @ENV{qw(NODE_EXTRA_CA_CERTS NODE_USE_SYSTEM_CA SSL_CERT_FILE)}, '   ';
  my $parent = "$ENV{CAPCHAIN_HOME}/resident";
  mkdir $parent, 0700;
  my ($mode, $owner) = (lstat $parent)[2, 4];
  return unless -d _ && $owner == $> && !($mode & 077);
  return "$parent/" . join '-', @program, @namespaces, unpack('%32C*', $)), unpack('%32N*', $authorities);
}

# Which of these handles can be read within that many seconds, as a set of bits.
sub readable {
  my ($seconds, @handles) = @_;
  my $bits = '';
  vec($bits, fileno $_, 1) = 1 for @handles;
  return select($bits, undef, undef, $seconds) > 0 ? $bits : '';
}

sub send_to {
  my ($handle, $bytes) = @_;
  for (my $sent = 0; $sent < length $bytes;) {
    $sent += syswrite($handle, $bytes, length($bytes) - $sent, $sent) || return;
  }
}

# What the host has just written, which is also kept for a second attempt. Some hosts never end their input.
sub take_input {
  my $length = sysread STDIN, my $bytes, 65536;
  $input_ended = !$length;
  $input .= $bytes;
  return $bytes;
}

# Returns a socket whose other end has proved to be the resident. It has been told nothing about the call.
sub connect_to_resident {
  open(my $file, '<:raw', "$folder/address") or return;
  my ($version, undef, $name, $password, $proof) = split ' ', scalar <$file>;
  return unless $version eq '1' && $proof;
  socket(my $socket, $AF_UNIX, $SOCK_STREAM, 0) or return;
  binmode $socket;
  # A socket's path may be only about 100 bytes long.
  opendir(my $here, '.') && chdir $folder or return;
  my $address = $^O =~ /darwin|bsd|dragonfly/ ? pack('C C Z104', 106, $AF_UNIX, $name) : pack('S Z108', $AF_UNIX, $name);
  my $is_connected = within($GREETING_WAIT, sub { connect $socket, $address });
  chdir $here or die "Cannot return to the working folder: $!\n";
  return unless $is_connected;
  send_to($socket, $password);
  # Meanwhile, so that the whole call can go in one write.
  take_input() if !$input_ended && readable(0, \*STDIN);
  my $greeting = '';
  sysread $socket, $greeting, length $proof if readable($GREETING_WAIT, $socket);
  return $socket if $greeting eq $proof;
  dismiss_resident();
  return;
}

# Gives up on `work`, and returns nothing, once the time has passed.
sub within {
  my ($seconds, $work) = @_;
  local $SIG{ALRM} = sub { die };
  return scalar eval { alarm $seconds; my $result = $work->(); alarm 0; $result };
}

# A resident whose address is gone leaves, and without the lock another can start.
sub dismiss_resident {
  unlink "$folder/address", "$folder/lock";
}

sub working_folder {
  my $named = $ENV{PWD} // '';
  return $named if $named =~ m{^/} && "@{[(stat $named)[0, 1]]}" eq "@{[(stat '.')[0, 1]]}";
  require Cwd;
  return Cwd::getcwd() // '/';
}

# Exits with the resident's answer, and returns only if there is no whole one.
sub ask {
  my ($socket) = @_;
  my $request = join "\0", $id, working_folder(), @options + @retry, @options, @retry, %ENV;
  my $answer = '';
  @retry = "--retry=$id";
  within($ANSWER_WAIT, sub {
    send_to($socket, pack('N/a*', $request) . $input);
    shutdown $socket, $SHUT_WR if $input_ended;
    while (1) {
      my $ready = readable(undef, $socket, $input_ended ? () : \*STDIN);
      if (vec $ready, fileno $socket, 1) {
        sysread($socket, $answer, 65536, length $answer) or return 1;
        my ($status, $stdout, $stderr) = $answer =~ /\A([02])\0([^\0]*)\0([^\0]*)\0\z/ or next;
        send_to(\*STDOUT, $stdout);
        send_to(\*STDERR, $stderr);
        exit $status;
      } elsif ($ready) {
        send_to($socket, take_input());
        shutdown $socket, $SHUT_WR if $input_ended;
      }
    }
  }) or dismiss_resident();
}
