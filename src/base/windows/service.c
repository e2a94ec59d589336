/* A daemon as a Windows service, from inside and from outside. */
#include "base/service.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/system.h"
#include "base/windows/process.h"

#include <shlobj.h>

DEFINE_CLEANUP(service, SC_HANDLE, CloseServiceHandle)

static const DWORD start_patience_ms = 60000, restart_after_ms = 5000;

/* Inside. Windows gives a service's functions no context. */
static struct {
    const char *program;
    int (*run)(char **argv);
    char **argv;
    SERVICE_STATUS_HANDLE reports;
    int status;
} own;

static void report(DWORD state)
{
    DWORD accepted = state == SERVICE_RUNNING ? SERVICE_ACCEPT_STOP | SERVICE_ACCEPT_SHUTDOWN : 0;
    SERVICE_STATUS status = { SERVICE_WIN32_OWN_PROCESS,
                              state,
                              accepted,
                              own.status ? ERROR_SERVICE_SPECIFIC_ERROR : 0,
                              own.status,
                              .dwWaitHint = start_patience_ms };
    if (own.reports)
        /* NOLINTNEXTLINE(bugprone-signal-handler): the only signal is from our own raise() */
        SetServiceStatus(own.reports, &status);
}

void service_report_ready(void)
{
    report(SERVICE_RUNNING);
}

/* Until the event loop takes the signal over. */
static void stop_at_once(int number)
{
    report(SERVICE_STOPPED);
    _exit(0);
}

static void WINAPI on_control(DWORD control)
{
    if (control != SERVICE_CONTROL_STOP && control != SERVICE_CONTROL_SHUTDOWN)
        return;
    report(SERVICE_STOP_PENDING);
    raise(SIGTERM);
}

static void WINAPI serve(DWORD count, char **words)
{
    signal(SIGTERM, stop_at_once);
    own.reports = RegisterServiceCtrlHandlerA(own.program, on_control);
    report(SERVICE_START_PENDING);
    own.status = own.run(own.argv);
    report(SERVICE_STOPPED);
}

int service_run(const char *program, const char *log, int (*run)(char **argv), char **argv)
{
    own.program = program;
    own.run = run;
    own.argv = argv;
    int fd = open(log, O_WRONLY | O_CREAT | O_APPEND);
    FILE *file = fd < 0 ? NULL : fdopen(_open_osfhandle(fd, O_BINARY), "wb");
    if (file) {
        /* A service's stderr has no descriptor, and so cannot be reopened. */
        *stderr = *file;
        setvbuf(stderr, NULL, _IONBF, 0);
        SetStdHandle(STD_ERROR_HANDLE, handle_of(fd));
    }
    SERVICE_TABLE_ENTRYA table[] = { { (char *)program, serve }, { 0 } };
    return StartServiceCtrlDispatcherA(table) ? own.status : EXIT_FAILURE;
}

/* Outside. */

static SC_HANDLE open_service(const char *program, DWORD access)
{
    SC_HANDLE manager = OpenSCManagerA(NULL, NULL, SC_MANAGER_CONNECT);
    SC_HANDLE service = manager ? OpenServiceA(manager, program, access) : NULL;
    DWORD problem = GetLastError();
    service_cleanup(&manager);
    SetLastError(problem);
    return service;
}

bool service_query(const char *program, SERVICE_STATUS_PROCESS *status)
{
    AUTO(service) SC_HANDLE service = open_service(program, SERVICE_QUERY_STATUS);
    return service && QueryServiceStatusEx(service, SC_STATUS_PROCESS_INFO, (BYTE *)status,
                                           sizeof *status, &(DWORD){ 0 });
}

/* The system must not run it from a folder that a user can write. Supervisors may be running the
 * old copy, which can then be renamed but not removed until they end. */
static int copy_self(const char *path, struct error *err)
{
    AUTO(free) char *self = process_own_program(), *folder = path_parent(path),
                    *native = path_native(path),
                    *aside = xasprintf("%s.%.8s.old", path, system_random_id().text),
                    *draft = xasprintf("%s.new", path);
    if (str_equal_nocase(self, native))
        return 0;
    TRY(folder_make(folder, 0755, err));
    if (!CopyFileA(self, draft, FALSE))
        return fail_windows(err, "cannot write %s", draft);
    if ((rename(path, aside) < 0 && errno != ENOENT) || rename(draft, path) < 0)
        return fail_errno(err, "cannot replace %s", path);
    AUTO(strv) struct strv names = { 0 };
    folder_list(folder, &names);
    VEC_EACH(name, &names) {
        AUTO(free) char *old = path_join(folder, *name);
        if (str_after(old, path) && str_equal(strrchr(old, '.'), ".old"))
            unlink(old);
    }
    return 0;
}

int service_install(const struct strv *words, struct error *err)
{
    const char *program = words->items[0];
    AUTO(free) char *path =
        path_in_known_folder(CSIDL_PROGRAM_FILES, format_label("berth/%s.exe", program).text);
    TRY(copy_self(path, err));
    AUTO(free) char *native = path_native(path);
    AUTO(buf) struct buf line = { 0 };
    command_line_put(&line, native, words->items + 1);
    AUTO(service) SC_HANDLE manager = OpenSCManagerA(NULL, NULL, SC_MANAGER_CREATE_SERVICE);
    AUTO(service) SC_HANDLE service = open_service(program, SERVICE_ALL_ACCESS);
    if (!service && manager)
        service = CreateServiceA(manager, program, program, SERVICE_ALL_ACCESS,
                                 SERVICE_WIN32_OWN_PROCESS, SERVICE_AUTO_START,
                                 SERVICE_ERROR_NORMAL, line.data, NULL, NULL, NULL, NULL, NULL);
    if (!service ||
        !ChangeServiceConfigA(service, SERVICE_NO_CHANGE, SERVICE_NO_CHANGE, SERVICE_NO_CHANGE,
                              line.data, NULL, NULL, NULL, NULL, NULL, NULL))
        return fail_windows(err, "cannot install the service %s", program);
    ChangeServiceConfig2A(service, SERVICE_CONFIG_DESCRIPTION,
                          &(SERVICE_DESCRIPTIONA){ "Runs a berth cluster's jobs on this machine" });
    ChangeServiceConfig2A(
        service, SERVICE_CONFIG_FAILURE_ACTIONS,
        &(SERVICE_FAILURE_ACTIONSA){
            .cActions = 1, .lpsaActions = &(SC_ACTION){ SC_ACTION_RESTART, restart_after_ms } });
    return 0;
}

static void await_settled(const char *program)
{
    SERVICE_STATUS_PROCESS status;
    for (int64_t until_ms = clock_steady_ms() + start_patience_ms;
         clock_steady_ms() < until_ms && service_query(program, &status) &&
         status.dwCurrentState != SERVICE_RUNNING && status.dwCurrentState != SERVICE_STOPPED;)
        clock_sleep_ms(10);
}

int service_start(const char *program, struct error *err)
{
    await_settled(program);
    AUTO(service) SC_HANDLE service = open_service(program, SERVICE_START);
    if (!service || !StartServiceA(service, 0, NULL))
        return fail_windows(err, "cannot start the service %s", program);
    await_settled(program);
    return 0;
}

int service_stop(const char *program, struct error *err)
{
    AUTO(service) SC_HANDLE service = open_service(program, SERVICE_STOP);
    if (!service || !ControlService(service, SERVICE_CONTROL_STOP, &(SERVICE_STATUS){ 0 }))
        return fail_windows(err, "cannot stop the service %s", program);
    await_settled(program);
    return 0;
}
