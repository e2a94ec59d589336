/* Keeping files from those who are neither the system nor administrators. */
#include "base/file.h"
#include "base/windows/native.h"

#include <aclapi.h>
#include <sddl.h>

int folder_make_guarded(const char *path, const char *more, struct error *err)
{
    AUTO(free) char *rules = xasprintf("O:BAD:P(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)%s", more);
    SECURITY_ATTRIBUTES guard = { sizeof guard };
    bool made = ConvertStringSecurityDescriptorToSecurityDescriptorA(
                    rules, SDDL_REVISION_1, &guard.lpSecurityDescriptor, NULL) &&
                CreateDirectoryA(path, &guard);
    int rc = made ? 0 : fail_windows(err, "cannot make the folder %s", path);
    LocalFree(guard.lpSecurityDescriptor);
    return rc;
}

char *sid_text(PSID sid)
{
    char *text = NULL;
    char *copy = ConvertSidToStringSidA(sid, &text) ? xstrdup(text) : NULL;
    LocalFree(text);
    return copy;
}

char *token_user(HANDLE token)
{
    struct {
        TOKEN_USER head;
        BYTE room[SECURITY_MAX_SID_SIZE];
    } user;
    return GetTokenInformation(token, TokenUser, &user, sizeof user, &(DWORD){ 0 })
               ? sid_text(user.head.User.Sid)
               : NULL;
}

static bool is_system(PSID sid)
{
    return sid && (IsWellKnownSid(sid, WinLocalSystemSid) ||
                   IsWellKnownSid(sid, WinBuiltinAdministratorsSid));
}

bool handle_is_owned_by_system(HANDLE handle)
{
    PSID owner = NULL;
    PSECURITY_DESCRIPTOR rules = NULL;
    bool is = handle != INVALID_HANDLE_VALUE &&
              GetSecurityInfo(handle, SE_KERNEL_OBJECT, OWNER_SECURITY_INFORMATION, &owner, NULL,
                              NULL, NULL, &rules) == ERROR_SUCCESS &&
              is_system(owner);
    LocalFree(rules);
    return is;
}

static bool is_trusted(PSID sid)
{
    /* TrustedInstaller, which owns the folders that Windows comes with. */
    static const char installer[] =
        "S-1-5-80-956008885-3418522649-1831038044-1853292631-2271478464";
    AUTO(handle) HANDLE token = NULL;
    OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token);
    AUTO(free) char *text = sid_text(sid), *own = token_user(token);
    return is_system(sid) || (text && (str_equal(text, installer) || str_equal(text, own)));
}

static bool grants_to_others(ACL *list, DWORD rights)
{
    ACCESS_ALLOWED_ACE *rule;
    for (DWORD i = 0; GetAce(list, i, (void **)&rule); i++)
        if (rule->Header.AceType != ACCESS_DENIED_ACE_TYPE && rule->Mask & rights &&
            !(rule->Header.AceFlags & INHERIT_ONLY_ACE) && !is_trusted(&rule->SidStart))
            return true;
    return false;
}

static int check_one(const char *path, bool is_drive, struct error *err)
{
    AUTO(handle) HANDLE file =
        handle_open(path, READ_CONTROL | FILE_READ_ATTRIBUTES, OPEN_EXISTING, false);
    struct stat info;
    if (file == INVALID_HANDLE_VALUE || fstat(descriptor_of(file), &info) < 0)
        return fail_windows(err, "cannot examine %s", path);
    if (S_ISLNK(info.st_mode))
        return fail(err, -EPERM, "%s is a link", path);
    DWORD rights = GENERIC_ALL | WRITE_DAC | WRITE_OWNER | (is_drive ? 0 : DELETE) |
                   (S_ISDIR(info.st_mode) ? FILE_DELETE_CHILD
                                          : GENERIC_WRITE | FILE_WRITE_DATA | FILE_APPEND_DATA);
    PSID owner = NULL;
    ACL *list = NULL;
    PSECURITY_DESCRIPTOR rules = NULL;
    GetSecurityInfo(file, SE_FILE_OBJECT, OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION,
                    &owner, NULL, &list, NULL, &rules);
    bool guarded = owner && list && is_trusted(owner) && !grants_to_others(list, rights);
    LocalFree(rules);
    return guarded ? 0 : fail(err, -EPERM, "others than administrators can change %s", path);
}

int path_check_guarded(const char *path, struct error *err)
{
    if (!path[0] || path[1] != ':' || (path[2] != '/' && path[2] != '\\'))
        return fail(err, -EINVAL, "%s does not start with a drive, such as C:/", path);
    for (size_t length = 3;; length += 1 + strcspn(path + length + 1, "/\\")) {
        AUTO(free) char *part = xstrndup(path, length);
        TRY(check_one(part, length == 3, err));
        if (!path[length])
            return 0;
    }
}
