# frozen_string_literal: true

require "tmpdir"

# A developer's own settings must not reach the examples.
ENV.delete_if { |name, _value| name.start_with?("PF2C_") }
# For spec/platforms/portable.
ENV["PF2C_ENGINE"] = ENV.fetch("SPEC_ENGINE", nil)

# Under nohup or in the background these are ignored, and so would be in every program that an example starts.
%w[HUP QUIT].each { Signal.trap(_1, "DEFAULT") }

require "pf2c"

Dir[File.join(__dir__, "support", "**", "*.rb")].each { require _1 }

RSpec.configure do |config|
  config.disable_monkey_patching!
  config.fail_if_no_examples = true
  config.order = :random
  config.mock_with(:rspec) { _1.verify_partial_doubles = true }
  Kernel.srand config.seed

  # bin/test runs :once examples on one Ruby, :any_ruby examples on one Ruby and on the test beds, and :any_jit examples
  # on each Ruby but not again under YJIT.
  config.define_derived_metadata(:any_ruby) { _1[:any_jit] = true }
  config.define_derived_metadata(file_path: %r{\A\./spec/(?:pf2c|bench)/}) { _1[:any_jit] = _1.fetch(:any_jit, true) }

  # Tag an example :linux if it needs what the build for macOS and the BSDs leaves out, :posix if it needs that build.
  config.filter_run_excluding(Pf2c.const_get(:LinuxOnly).available? ? :posix : :linux)
  # Tag it :layout if it needs CRuby's private structures, which pf2c does without on a Ruby that it does not know.
  config.filter_run_excluding(:layout) if Pf2c.const_get(:UnknownRuby).running?

  # Tag an example :timers if it needs the kernel's timers, which the portable engine does without.
  config.filter_run_excluding :timers if Programs.portable?

  # Tag an example :yjit if it needs that, which Debian's Ruby is built without.
  config.before(:example, :yjit) { skip "this Ruby has no YJIT" unless defined?(RubyVM::YJIT) }

  # Tag an example :tmpdir to run it in an empty directory of its own.
  config.around(:example, :tmpdir) do |example|
    Dir.mktmpdir("pf2c-spec") { |directory| Dir.chdir(directory) { example.run } }
  end
end
