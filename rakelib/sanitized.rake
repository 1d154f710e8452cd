# frozen_string_literal: true

require "etc"
require_relative "c_build"

# ASan is only for runs by hand: the child of a fork can hang on a lock that another thread held inside it.
has_asan = ENV["ASAN"] == "1"
directory = File.expand_path("tmp/sanitized/#{RUBY_VERSION}#{"-asan" if has_asan}")
build, copy, reports = %w[build checkout reports].map { File.join(directory, _1) }

task :compile_sanitized do
  rm_rf build, verbose: false unless uptodate?(File.join(build, "Makefile"), [__FILE__])
  mkdir_p build, verbose: false
  sanitizers = "-fsanitize=undefined -fno-sanitize-recover=all"
  # Ruby raises by a jump that ASan does not see, which would leave the stack poisoned.
  sanitizers += " -fsanitize=address --param=asan-stack=0" if has_asan
  flags = ["--with-cflags=#{RbConfig::CONFIG["CFLAGS"]} -O1 -g1 #{sanitizers} -UNDEBUG -DPF2C_DEBUG",
           "--with-ldflags=#{RbConfig::CONFIG["LDFLAGS"]} #{sanitizers}", "--disable-fallback"]
  quietly = { chdir: build, out: File::NULL, verbose: false }
  # Instrumented code sets off false warnings, so only the ordinary build is strict.
  sh({ "PF2C_STRICT_BUILD" => nil }, RbConfig.ruby, File.expand_path("ext/pf2c/extconf.rb"), *flags, **quietly)
  sh "make", "-j#{Etc.nprocessors}", **quietly
end

desc "Run the integration specs on an engine with UBSan and assertions (ONLY=word,word chooses files; ASAN=1)"
task sanitized: :compile_sanitized do
  # The specs and their programs find the engine by relative paths, so they run in a copy of the checkout.
  engine_directory = File.join(copy, "lib/pf2c", RUBY_VERSION[/\A\d+\.\d+/])
  rm_rf [copy, reports], verbose: false
  mkdir_p [engine_directory, reports], verbose: false
  cp_r %w[.rspec docs exe ext lib spec], copy, verbose: false
  cp File.join(build, "pf2c.so"), engine_directory, verbose: false

  # Reports go to files, since not every example looks at how each of its processes ended.
  env = { "UBSAN_OPTIONS" => "print_stacktrace=1:log_path=#{reports}/report" }
  # The :once examples are slow, and most of them test other programs. They run if their file is chosen.
  left_out = ENV["ONLY"] ? [] : %w[--tag ~once]
  if has_asan
    env["LD_PRELOAD"] = `gcc -print-file-name=libasan.so`.chomp
    env["ASAN_OPTIONS"] = "detect_leaks=0:handle_segv=0:handle_sigbus=0:use_sigaltstack=0:verify_asan_link_order=0:" \
                          "allocator_may_return_null=1:log_path=#{reports}/report"
    left_out += %w[--tag ~resident_size] # ASan holds freed memory back
  end
  specs = ["spec/stress/sanitized_engine.rb", *CBuild.chosen("spec/integration/*_spec.rb")]
  passed = system(env, "rspec", *left_out, *specs, chdir: copy)
  findings = Dir["#{reports}/*"].map { File.read(_1) }.uniq { _1[/.*runtime error|SUMMARY.*/] }
  abort [*findings, "The sanitized engine failed."].join("\n") unless passed && findings.empty?
end
