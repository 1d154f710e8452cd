# frozen_string_literal: true

require "pf2c/attach/connection"
require "timeout"

# Starts programs that listen, and ends them after the example.
module ListeningPrograms
  Attach = Pf2c.const_get(:Attach)
  Connection = Attach::Connection

  # A program that runs each line that it is sent, and prints the result.
  Puppet = Struct.new(:pid, :input, :output) do
    def tell(source) = input.puts(source)

    def ask(source)
      tell(source)
      JSON.parse(Timeout.timeout(60) { output.readline })
    end
  end
  OBEY = "def obey = $stdin.each_line { |line| answer(eval(line, TOPLEVEL_BINDING)) }"

  def start_puppet(setup = 'require "pf2c/listen"', wrapper: [], env: {})
    input, commands = IO.pipe
    answers, output = IO.pipe
    ruby = [RbConfig.ruby, "-w", "--disable-gems", "-I", "#{Programs::ROOT}/lib", "-r", Programs::WORK, "-rjson"]
    pid = spawn(env, *wrapper, *ruby, "-e", "#{OBEY}; #{setup}; obey", in: input, %i[out err] => output, pgroup: true)
    [input, output].each(&:close)
    Puppet.new(pid, commands, answers).tap { puppets << _1 }.tap { _1.ask("1") }
  end

  def puppets = @puppets ||= []

  def end_puppets
    puppets.each do |puppet|
      Process.kill(:KILL, -puppet.pid)
      Process.wait(puppet.pid)
    rescue Errno::ESRCH, Errno::ECHILD, Errno::EPERM
      nil # the example has ended it
    ensure
      [puppet.input, puppet.output].each(&:close)
    end
  end

  def options(**keywords) = Pf2c.const_get(:Options).resolve({ interval_ms: 1, native: false, **keywords })

  def profile_of(bytes) = Pf2c::Profile.send(:from_bytes, bytes)

  def answers?(pid) = !Connection.open(pid, &:threads).empty?

  def socket_files(pid) = Dir["/tmp/pf2c-listen-*/#{pid}-*"]

  def raw_socket(pid) = Attach::Address.new(Attach::Target.new(pid)).connect

  def complaint_about(pid)
    Connection.open(pid).close
  rescue Pf2c::Error => e
    e
  end

  # What the block gives in a child that has become that user.
  def as_user(uid)
    IO.popen("-") do |child|
      next child.read if child

      Process::UID.change_privilege(uid)
      $stdout.syswrite(yield.to_s)
    ensure
      exit!(true) unless child
    end
  end
end

RSpec.configure do |config|
  config.include ListeningPrograms, :listening
  config.after(:example, :listening) { end_puppets }
end
